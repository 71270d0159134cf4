"""What a run reported and wrote, and the queries for it."""

from typing import Any

from rest_framework import serializers

from paceline_server.experiments.models import Report
from paceline_server.experiments.serializers.runs import metrics_field
from paceline_server.queries import CommaSeparated, Count


class ReportSerializer(serializers.ModelSerializer):
    metrics = metrics_field()

    class Meta:
        model = Report
        fields = read_only_fields = ["seq", "iteration", "env_steps", "updates", "seconds", "metrics"]


class AfterSerializer(serializers.Serializer):
    after = Count(default=0, help_text="The last seq you have.")


class ReportQuerySerializer(AfterSerializer):
    limit = serializers.IntegerField(default=1000, min_value=1, max_value=1000)


class SocketQuerySerializer(AfterSerializer):
    epoch = Count(required=False, help_text="The run's epoch when you got that report.")


class SampleGroupSerializer(serializers.Serializer):
    prompt = serializers.CharField()
    completions = serializers.ListField(child=serializers.CharField())
    rewards = serializers.ListField(child=serializers.FloatField(allow_null=True))
    advantages = serializers.ListField(child=serializers.FloatField(allow_null=True))
    held_out = serializers.BooleanField(help_text="Whether it is from an evaluation.")


class SamplesSerializer(serializers.Serializer):
    seq = serializers.IntegerField(help_text="The report that they belong to.")
    groups = SampleGroupSerializer(many=True)


class SamplesQuerySerializer(AfterSerializer):
    limit = serializers.IntegerField(default=50, min_value=1, max_value=50)


class SeriesSerializer(serializers.Serializer):
    seq = serializers.ListField(child=serializers.IntegerField())
    env_steps = serializers.ListField(child=serializers.IntegerField())
    updates = serializers.ListField(child=serializers.IntegerField())
    seconds = serializers.ListField(child=serializers.FloatField())
    values = serializers.ListField(child=serializers.FloatField(allow_null=True))


class MetricsSerializer(serializers.Serializer):
    epoch = serializers.IntegerField()
    seq = serializers.IntegerField(help_text="The run's newest report at the time. A socket can go on from it.")
    series = serializers.DictField(child=SeriesSerializer())


class MetricsQuerySerializer(serializers.Serializer):
    keys = CommaSeparated(
        child=serializers.CharField(),
        required=False,
        help_text="Names with commas between. None: all but those of single workers.",
    )
    points = serializers.IntegerField(default=1000, min_value=5, max_value=10_000, help_text="At most, per series.")
    from_seq = Count(default=1, help_text="The first report to cover.")
    to_seq = Count(required=False, help_text="The last report to cover.")

    def validate(self, query: dict[str, Any]) -> dict[str, Any]:
        if max(query.get("to_seq", query["from_seq"]), 1) < query["from_seq"]:
            raise serializers.ValidationError({"to_seq": "is before from_seq."})
        return query


class BufferQuerySerializer(serializers.Serializer):
    seq = Count(required=False, help_text="A report. The reply is the newest snapshot at or before it.")


class BufferMomentSerializer(serializers.Serializer):
    seq = serializers.IntegerField()
    env_steps = serializers.IntegerField()


class LogQuerySerializer(serializers.Serializer):
    after = Count(default=0, help_text="The offset of the last reply.")


class LogSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="Empty if there is nothing more for now.")
    offset = serializers.IntegerField(help_text="What to pass as `after` next.")


class FileSerializer(serializers.Serializer):
    path = serializers.CharField(help_text="Within the run's folder.")
    bytes = serializers.IntegerField()


class CheckpointSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="Its files are under checkpoints/NAME/.")
    seq = serializers.IntegerField()
    iteration = serializers.IntegerField()
    env_steps = serializers.IntegerField()
    bytes = serializers.IntegerField()
    has_buffer = serializers.BooleanField(help_text="Only the newest keeps the replay buffer.")
