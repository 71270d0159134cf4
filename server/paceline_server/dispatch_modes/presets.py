"""The library's presets, as the first modes and profiles of a new server."""

from django.db import connection, transaction

from paceline.spec.recipes import PRESETS, Recipes
from paceline_server.dispatch_modes.models import DEFAULT, DispatchMode, DispatchProfile

FIRST_DEFAULT = "standard"


@transaction.atomic
def install_presets(**signal: object) -> None:
    """Fill an empty database. After that the presets are the admin's, to change or delete."""
    if DispatchProfile._meta.db_table not in connection.introspection.table_names() or DispatchProfile.objects.exists():
        return
    for name, recipe in PRESETS.items():
        mode, _ = DispatchMode.objects.get_or_create(name=name, defaults=recipe.model_dump())
        is_default = name == DEFAULT
        profile = DispatchProfile.objects.create(name=FIRST_DEFAULT if is_default else name, is_default=is_default)
        for method in Recipes.model_fields:
            profile.bindings.create(method=method, mode=mode)
