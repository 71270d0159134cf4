"""What the API and the sockets say. The dashboard's types are generated from these."""

from rest_framework import serializers

from paceline.spec.events import Status
from paceline_server.experiments.models import Experiment, Report, Run

MAX_INTEGER = 2**63 - 1


def _metrics() -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(allow_null=True))


class StopSerializer(serializers.Serializer):
    env_steps = serializers.IntegerField(allow_null=True)
    iterations = serializers.IntegerField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True)
    episode_return = serializers.FloatField(allow_null=True)


class RunSummarySerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField([status.value for status in Status])
    algorithm = serializers.CharField(source="spec.algorithm")
    seed = serializers.IntegerField(source="spec.seed")
    stop = StopSerializer(source="spec.stop")
    metrics = _metrics()

    class Meta:
        model = Run
        fields = read_only_fields = [
            *("id", "experiment", "name", "algorithm", "subject", "seed", "stop"),
            *("status", "phase", "cancel_requested", "created_at", "started_at", "ended_at"),
            *("seq", "iterations", "env_steps", "updates", "train_seconds", "metrics"),
        ]


class RunSerializer(RunSummarySerializer):
    spec = serializers.DictField()
    worker_totals = serializers.DictField(child=serializers.FloatField(), help_text="Summed over the reports.")
    notices = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Run
        fields = read_only_fields = [
            *RunSummarySerializer.Meta.fields,
            *("reason", "notices", "epoch", "cpus", "gpus", "compiled", "reproducible", "weights_sha256", "spec"),
            *("dispatch_profile", "worker_totals"),
        ]


class ExperimentSerializer(serializers.ModelSerializer):
    runs = RunSummarySerializer(many=True)
    spec = serializers.DictField()

    class Meta:
        model = Experiment
        fields = read_only_fields = ["id", "name", "created_at", "spec", "runs"]


class UploadSerializer(serializers.Serializer):
    spec = serializers.CharField(help_text="YAML or JSON, as a field or a file.")
    code = serializers.ListField(child=serializers.FileField(), required=False)
    dataset = serializers.ListField(child=serializers.FileField(), required=False)


class ProblemSerializer(serializers.Serializer):
    path = serializers.CharField(help_text="The field, such as params.learning_rate. Empty for the spec as a whole.")
    message = serializers.CharField()


class RefusalSerializer(serializers.Serializer):
    detail = serializers.CharField()
    problems = ProblemSerializer(many=True)


class ReportSerializer(serializers.ModelSerializer):
    metrics = _metrics()

    class Meta:
        model = Report
        fields = read_only_fields = ["seq", "iteration", "env_steps", "updates", "seconds", "metrics"]


class ReportPageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    results = ReportSerializer(many=True)


class ReportQuerySerializer(serializers.Serializer):
    after = serializers.IntegerField(default=0, min_value=0, max_value=MAX_INTEGER, help_text="The last seq you have.")
    limit = serializers.IntegerField(default=1000, min_value=1, max_value=1000)


class SampleGroupSerializer(serializers.Serializer):
    prompt = serializers.CharField()
    completions = serializers.ListField(child=serializers.CharField())
    rewards = serializers.ListField(child=serializers.FloatField(allow_null=True))
    advantages = serializers.ListField(child=serializers.FloatField(allow_null=True))
    held_out = serializers.BooleanField(help_text="Whether it is from an evaluation.")


class SamplesSerializer(serializers.Serializer):
    seq = serializers.IntegerField(help_text="The report that they belong to.")
    groups = SampleGroupSerializer(many=True)


class SamplesPageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    results = SamplesSerializer(many=True)


class SamplesQuerySerializer(ReportQuerySerializer):
    limit = serializers.IntegerField(default=50, min_value=1, max_value=50)


class SocketQuerySerializer(ReportQuerySerializer):
    epoch = serializers.IntegerField(required=False, min_value=0, help_text="The run's epoch when you got that report.")


class SeriesSerializer(serializers.Serializer):
    seq = serializers.ListField(child=serializers.IntegerField())
    env_steps = serializers.ListField(child=serializers.IntegerField())
    seconds = serializers.ListField(child=serializers.FloatField())
    values = serializers.ListField(child=serializers.FloatField(allow_null=True))


class MetricsSerializer(serializers.Serializer):
    epoch = serializers.IntegerField()
    seq = serializers.IntegerField(help_text="The last report that the series cover. A socket can go on from it.")
    series = serializers.DictField(child=SeriesSerializer())


class MetricsQuerySerializer(serializers.Serializer):
    keys = serializers.CharField(
        default="", allow_blank=True, help_text="Names with commas between. Empty: all but those of single workers."
    )
    points = serializers.IntegerField(default=1000, min_value=5, max_value=10_000, help_text="At most, per series.")
