from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from paceline_server.experiments.models import Experiment, Run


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
    actions = ["cancel"]

    @admin.action(description="Cancel the selected runs")
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs:
            if run.may_be_changed_by(request.user):  # type: ignore[arg-type]
                run.cancel()
            else:
                self.message_user(request, f"Run {run.pk} is not yours to cancel.", messages.ERROR)
