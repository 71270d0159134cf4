"""Recipes by name. A run copies them when it is submitted, so nothing here is read while it trains."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple, get_args

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models, transaction
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils.text import capfirst

from paceline.spec.recipes import Recipe, Recipes

DEFAULT = "default"
"""In a spec, this stands for whichever profile is the default."""
NO_DEFAULT = "There must be a default profile. Make another one the default first."


# Choices are functions, so that the library can add to them without a migration.
def recipe_choices(field: str) -> list[tuple[str, str]]:
    return [(value, value.replace("_", " ")) for value in get_args(Recipe.model_fields[field].annotation)]


def method_choices() -> list[tuple[str, str]]:
    return [(name, f"{name}: {field.description}") for name, field in Recipes.model_fields.items()]


def _choice(field: str) -> models.CharField:
    default = Recipe.model_fields[field].default
    return models.CharField(max_length=32, choices=partial(recipe_choices, field), default=default)


class Named(models.Model):
    name = models.SlugField(unique=True)
    description = models.CharField(max_length=200, blank=True)

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def settings(self) -> dict[str, Any]:
        """Return all that an admin can change, by label."""
        return {
            str(field.verbose_name): getattr(self, field.name) for field in self._meta.fields if not field.primary_key
        }


class DispatchMode(Named):
    """A `Recipe` with a name."""

    split = _choice("split")
    balance_by = _choice("balance_by")
    keep_together = _choice("keep_together")
    remainder = _choice("remainder")
    micro_batch_tokens = models.BigIntegerField("micro-batch tokens", null=True, blank=True)
    timeout = models.FloatField(null=True, blank=True)

    def recipe(self) -> Recipe:
        return Recipe.model_validate({name: getattr(self, name) for name in Recipe.model_fields})

    def clean(self) -> None:
        try:
            self.recipe()
        except pydantic.ValidationError as error:
            problems = {}
            for problem in error.errors():
                message = problem["msg"].removeprefix("Value error, ")
                # A rule that spans fields has no place, and begins with the name of the one to change.
                field = str(problem["loc"][0]) if problem["loc"] else message.split()[0]
                problems[field if field in Recipe.model_fields else NON_FIELD_ERRORS] = capfirst(message)
            raise ValidationError(problems) from None


class Snapshot(NamedTuple):
    profile: str
    recipes: Recipes


class DispatchProfile(Named):
    """A mode for each tunable method. A method that has none gets the library's default recipe."""

    is_default = models.BooleanField(
        "default", default=False, help_text="For specs that name no profile. Only another profile can take this over."
    )

    bindings: models.Manager["Binding"]

    class Meta(Named.Meta):
        constraints = [
            models.UniqueConstraint(fields=["is_default"], condition=models.Q(is_default=True), name="one_default")
        ]

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        defaults = DispatchProfile.objects.filter(is_default=True)
        if self.is_default:
            defaults.update(is_default=False)
        elif defaults.filter(pk=self.pk).exists():
            raise ValidationError(NO_DEFAULT)
        super().save(*args, **kwargs)

    @classmethod
    def snapshots(cls) -> dict[str, Snapshot]:
        """Return what each name that a spec may give stands for now."""
        found = {}
        for profile in cls.objects.prefetch_related("bindings__mode"):
            found[profile.name] = Snapshot(profile.name, profile.recipes())
            if profile.is_default:
                found[DEFAULT] = found[profile.name]
        return found

    def modes(self) -> dict[str, DispatchMode]:
        return {binding.method: binding.mode for binding in self.bindings.all()}

    def recipes(self) -> Recipes:
        return Recipes.model_validate({method: mode.recipe() for method, mode in self.modes().items()})

    def settings(self) -> dict[str, Any]:
        modes = self.modes()
        return super().settings() | {f"mode for {method}": modes.get(method) for method in Recipes.model_fields}

    def clean(self) -> None:
        if self.name == DEFAULT:
            raise ValidationError({"name": f"In a spec, “{DEFAULT}” means the default profile. Pick another name."})

    def validate_constraints(self, exclude: Collection[str] | None = None) -> None:
        super().validate_constraints({"is_default", *(exclude or ())})  # `save` demotes the old default.


@receiver(pre_delete, sender=DispatchProfile)  # Unlike `delete`, a signal also covers querysets.
def keep_the_default(instance: DispatchProfile, **signal: object) -> None:
    if instance.is_default:
        raise ValidationError(NO_DEFAULT)


class Binding(models.Model):
    profile = models.ForeignKey(DispatchProfile, on_delete=models.CASCADE, related_name="bindings")
    method = models.CharField(max_length=64, choices=method_choices)
    mode = models.ForeignKey(DispatchMode, on_delete=models.PROTECT, related_name="bindings")

    class Meta:
        unique_together = [("profile", "method")]

    def __str__(self) -> str:
        return f"{self.method} in profile {self.profile}"
