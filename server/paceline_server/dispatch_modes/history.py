"""Makes the admin's history say what each value was and what it became. Django's names only the fields."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from paceline_server.dispatch_modes.models import Named


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "nothing" if value in (None, "") else f"“{value}”"


def describe_change(old: dict[str, Any], new: dict[str, Any]) -> str:
    changes = [
        f"Changed {label} from {_shown(old[label])} to {_shown(value)}."
        for label, value in new.items()
        if value != old[label]
    ]
    return " ".join(changes) or "Nothing changed."


class ValueHistoryAdmin(admin.ModelAdmin):
    def save_model(self, request: HttpRequest, obj: Named, form: Any, change: bool) -> None:
        # The form has already put the new values on `obj`.
        form.old_settings = self.model.objects.get(pk=obj.pk).settings() if change else None
        super().save_model(request, obj, form, change)

    def construct_change_message(self, request: HttpRequest, form: Any, formsets: Any, add: bool = False) -> Any:
        new = self.model.objects.get(pk=form.instance.pk).settings()
        if add:
            return f"Added with {', '.join(f'{label} {_shown(value)}' for label, value in new.items())}."
        return describe_change(form.old_settings, new)
