from collections.abc import Callable

from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from paceline_server.accounts.roles import may_change
from paceline_server.experiments.models import Conflict, Experiment, Run


class RecordAdmin(admin.ModelAdmin):
    """For looking: these rows are made by submission and changed by the reconciler."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Experiment)
class ExperimentAdmin(RecordAdmin):
    list_display = ["id", "name", "owner", "created_at"]
    search_fields = ["name"]


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ["id", "name", "status", "env_steps", "epoch", "created_at"]
    list_filter = ["status"]
    ordering = ["-id"]
    search_fields = ["name"]
    actions = ["pause", "cancel"]

    @admin.action(description="Pause the selected runs")
    def pause(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._each(request, runs, Run.pause)

    @admin.action(description="Cancel the selected runs")
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self._each(request, runs, Run.cancel)

    def _each(self, request: HttpRequest, runs: QuerySet[Run], change: Callable[[Run], None]) -> None:
        for run in runs:
            if not may_change(request.user, run.experiment.owner_id):  # type: ignore[arg-type,attr-defined]
                self.message_user(request, f"Run {run.pk} is not yours to {change.__name__}.", messages.ERROR)
                continue
            try:
                change(run)
            except Conflict as error:
                self.message_user(request, f"Run {run.pk}: {error}", messages.WARNING)
