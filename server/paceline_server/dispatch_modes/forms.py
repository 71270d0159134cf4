import re

import numpy as np
from django import forms
from numpy.typing import NDArray

from paceline.spec.recipes import Recipe
from paceline_server.dispatch_modes.models import DispatchMode

MAX_ROWS = 4096
MAX_LENGTH = 1_000_000
MAX_RANKS = 64
MEDIAN_LENGTH = 150


class RecipeForm(forms.ModelForm):
    class Meta:
        model = DispatchMode
        fields = list(Recipe.model_fields)
        help_texts = {name: field.description for name, field in Recipe.model_fields.items()}


class SampleForm(forms.Form):
    """A batch to try a recipe on. It is never saved."""

    prefix = "sample"

    world_size = forms.IntegerField(label="Ranks", initial=8, min_value=1, max_value=MAX_RANKS)
    rows = forms.IntegerField(initial=100, min_value=1, max_value=MAX_ROWS)
    group_size = forms.IntegerField(label="Rows in a group", initial=4, min_value=1, max_value=MAX_ROWS)
    lengths = forms.CharField(
        label="Your own lengths",
        required=False,
        max_length=10 * MAX_ROWS,
        widget=forms.TextInput({"placeholder": "Such as 900 40 35 300. If empty, drawn with a long tail."}),
    )

    def clean_lengths(self) -> list[int]:
        words = re.findall(r"[^\s,\[\]]+", self.cleaned_data["lengths"])
        if len(words) > MAX_ROWS:
            raise forms.ValidationError(f"Give at most {MAX_ROWS:,}, not {len(words):,}.")
        for word in words:
            if not re.fullmatch(r"[0-9]{1,9}", word) or not 1 <= int(word) <= MAX_LENGTH:
                raise forms.ValidationError(f"“{word[:20]}” is not a whole number from 1 to {MAX_LENGTH:,}.")
        return [int(word) for word in words]

    def batch(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return each row's length and group. Drawn lengths are the same every time, so only the recipe moves them."""
        drawn = np.random.default_rng(0).lognormal(np.log(MEDIAN_LENGTH), 1, self.cleaned_data["rows"])
        lengths = np.array(self.cleaned_data["lengths"] or np.ceil(drawn), dtype=np.int64)
        return lengths, np.arange(len(lengths)) // self.cleaned_data["group_size"]
