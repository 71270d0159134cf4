"""Runs, as they are shown, searched for and changed."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from paceline.spec.documents import MAX_BYTES
from paceline.spec.events import Status
from paceline.spec.fields import suggest
from paceline_server.accounts.roles import may_change
from paceline_server.experiments.listing import ORDERINGS
from paceline_server.experiments.models import Run, Tag
from paceline_server.experiments.models.runs import MAX_PRIORITY
from paceline_server.queries import CommaSeparated, Count

STATUSES = [status.value for status in Status]
MAX_TAGS = 20


def metrics_field() -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(allow_null=True))


def priority_field(**options: Any) -> serializers.IntegerField:
    help_text = "Among waiting runs, the highest starts first."
    return serializers.IntegerField(min_value=-MAX_PRIORITY, max_value=MAX_PRIORITY, help_text=help_text, **options)


def _length(model: type[Run | Tag], field: str) -> int | None:
    return model._meta.get_field(field).max_length  # type: ignore[union-attr]


class StopSerializer(serializers.Serializer):
    env_steps = serializers.IntegerField(allow_null=True)
    iterations = serializers.IntegerField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True)
    episode_return = serializers.FloatField(allow_null=True)


class RunSummarySerializer(serializers.ModelSerializer):
    """A run from `listing.described_runs`."""

    status = serializers.ChoiceField(STATUSES)
    owner = serializers.CharField(source="experiment.owner.username")
    seed = serializers.IntegerField(source="spec.seed")
    stop = StopSerializer(source="spec.stop")
    point = serializers.DictField(help_text="Its sweep's value at each dotted key, without the seed.")
    metrics = metrics_field()
    tags = serializers.SerializerMethodField()
    sparkline = serializers.SerializerMethodField(help_text="The score's whole curve, in at most 48 numbers.")
    may_change = serializers.SerializerMethodField(help_text="Whether you may edit, pause, cancel or delete it.")

    class Meta:
        model = Run
        fields = read_only_fields = [
            *("id", "experiment", "parent", "name", "tags", "owner", "may_change"),
            *("algorithm", "subject", "seed", "point", "stop", "priority"),
            *("status", "phase", "reason", "pause_requested", "cancel_requested"),
            *("created_at", "started_at", "ended_at"),
            *("seq", "iterations", "env_steps", "updates", "train_seconds", "metrics"),
            *("score_metric", "last_score", "best_score", "sparkline"),
        ]

    def get_tags(self, run: Run) -> list[str]:
        return sorted(tag.name for tag in run.tags.all())

    def get_sparkline(self, run: Run) -> list[float]:
        return [score for _, score in run.sparkline]

    def get_may_change(self, run: Run) -> bool:
        return "request" in self.context and may_change(self.context["request"].user, run.experiment.owner.pk)


class RunSerializer(RunSummarySerializer):
    spec = serializers.DictField()
    environment = serializers.DictField(help_text="The versions and hardware of the newest attempt.")
    worker_totals = serializers.DictField(child=serializers.FloatField(), help_text="Summed over the reports.")
    notices = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Run
        fields = read_only_fields = [
            *RunSummarySerializer.Meta.fields,
            *("notes", "notices", "epoch", "cpus", "gpus", "memory", "compiled", "reproducible", "weights_sha256"),
            *("spec", "environment", "dispatch_profile", "worker_totals"),
        ]


class RunQuerySerializer(serializers.Serializer):
    search = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=200,
        help_text="Words that must each be in the name, algorithm, subject, notes or a tag, or be the id.",
    )
    ids = CommaSeparated(child=Count(), required=False, help_text="Any of these, with commas between.")
    status = CommaSeparated(child=serializers.ChoiceField(STATUSES), required=False, help_text="Likewise.")
    algorithm = CommaSeparated(child=serializers.CharField(), required=False, help_text="Likewise.")
    owner = CommaSeparated(child=serializers.CharField(), required=False, help_text="Likewise, by username.")
    experiment = CommaSeparated(child=Count(), required=False, help_text="Likewise, by id.")
    tag = CommaSeparated(child=serializers.CharField(), required=False, max_length=MAX_TAGS, help_text="All of these.")
    ordering = serializers.ChoiceField(list(ORDERINGS), default="-created_at", help_text="Nulls come last.")

    def validate_algorithm(self, names: list[str]) -> list[str]:
        return [name.lower() for name in names]


class Strict(serializers.Serializer):
    """Refuses a key that it would otherwise ignore."""

    def to_internal_value(self, data: Any) -> Any:
        known = list(self.fields)
        if isinstance(data, Mapping) and (unknown := [key[:100] for key in data if key not in known][:10]):
            raise serializers.ValidationError({key: [f"unknown key. {suggest(key, known)}"] for key in unknown})
        return super().to_internal_value(data)


class RunChangeSerializer(Strict):
    name = serializers.CharField(required=False, max_length=_length(Run, "name"))
    notes = serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, max_length=_length(Run, "notes")
    )
    tags = serializers.ListField(
        child=serializers.RegexField(
            r"^[^,\x00-\x1f]+$",
            max_length=_length(Tag, "name"),
            error_messages={"invalid": "A tag is one line with no comma."},
        ),
        required=False,
        max_length=MAX_TAGS,
        help_text="They replace those that it has.",
    )
    priority = priority_field(required=False)


class ResumeSerializer(Strict):
    stop = serializers.DictField(required=False, allow_null=True, help_text="A later stop, as in a spec.")


class ForkSerializer(Strict):
    checkpoint = serializers.CharField(
        required=False, allow_null=True, max_length=100, help_text="Its name. By default the newest."
    )
    changes = serializers.DictField(required=False, help_text="New values by dotted key, such as params.gamma.")

    def validate_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        if len(str(changes)) > MAX_BYTES:
            raise serializers.ValidationError(f"is larger than {MAX_BYTES // 1024} KiB.")
        return changes


class TagSerializer(serializers.Serializer):
    name = serializers.CharField()
    runs = serializers.IntegerField(help_text="How many have it.")
