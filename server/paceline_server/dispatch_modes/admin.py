from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path

from paceline.spec.recipes import Recipe, Recipes
from paceline_server.dispatch_modes.forms import RecipeForm, SampleForm
from paceline_server.dispatch_modes.history import ValueHistoryAdmin, describe_change
from paceline_server.dispatch_modes.models import Binding, DispatchMode, DispatchProfile
from paceline_server.dispatch_modes.preview import compare


@admin.register(DispatchMode)
class DispatchModeAdmin(ValueHistoryAdmin):
    form = RecipeForm
    fields = ["name", "description", *Recipe.model_fields]
    list_display = ["name", *Recipe.model_fields, "profiles"]
    save_as = True

    class Media:
        css = {"all": ["dispatch_modes/preview.css"]}
        js = ["dispatch_modes/preview.js"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[DispatchMode]:
        return super().get_queryset(request).prefetch_related("bindings__profile")

    @admin.display(description="Used by")
    def profiles(self, mode: Any) -> str | None:
        return ", ".join(sorted({binding.profile.name for binding in mode.bindings.all()})) or None

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        sample = SampleForm(request.POST if "sample-rows" in request.POST else None)
        return super().render_change_form(request, context | {"sample": sample}, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        preview = path("preview/", self.admin_site.admin_view(self.preview), name="dispatch_mode_preview")
        return [preview, *super().get_urls()]

    def preview(self, request: HttpRequest) -> HttpResponse:
        """Draw the load per rank for the values that the form holds now. Nothing is saved."""
        if not (self.has_change_permission(request) or self.has_add_permission(request)):
            raise PermissionDenied
        mode, sample = RecipeForm(request.POST), SampleForm(request.POST)
        if mode.is_valid() and sample.is_valid():
            context = compare(mode.instance.recipe(), *sample.batch(), sample.cleaned_data["world_size"])
        else:
            context = {"invalid_forms": [mode, sample]}
        return render(request, "admin/dispatch_modes/dispatchmode/preview.html", context)


class BindingInline(admin.TabularInline):
    model = Binding
    extra = max_num = len(Recipes.model_fields)
    verbose_name = "mode for a method"
    verbose_name_plural = "modes for methods"


@admin.register(DispatchProfile)
class DispatchProfileAdmin(ValueHistoryAdmin):
    fields = ["name", "description", "is_default"]
    inlines = [BindingInline]
    list_display = ["name", "is_default", "modes", "description"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[DispatchProfile]:
        return super().get_queryset(request).prefetch_related("bindings__mode")

    def modes(self, profile: DispatchProfile) -> str | None:
        return ", ".join(f"{method}: {mode}" for method, mode in profile.modes().items()) or None

    def get_readonly_fields(self, request: HttpRequest, obj: DispatchProfile | None = None) -> list[str]:
        return ["is_default"] if obj and obj.is_default else []

    def has_delete_permission(self, request: HttpRequest, obj: DispatchProfile | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.is_default)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if "is_default" in form.changed_data:
            for demoted in DispatchProfile.objects.filter(is_default=True):
                self.log_change(request, demoted, describe_change({"default": True}, {"default": False}))
        super().save_model(request, obj, form, change)
