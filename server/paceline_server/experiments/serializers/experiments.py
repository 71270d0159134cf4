"""Submissions, and the cluster that they wait for."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from paceline_server.experiments.listing import described_runs
from paceline_server.experiments.models import Experiment
from paceline_server.experiments.serializers.runs import RunSummarySerializer, priority_field


class ExperimentSummarySerializer(serializers.ModelSerializer):
    owner = serializers.CharField(source="owner.username")
    run_count = serializers.IntegerField()

    class Meta:
        model = Experiment
        fields = read_only_fields = ["id", "name", "owner", "created_at", "run_count"]


class ExperimentSerializer(serializers.ModelSerializer):
    owner = serializers.CharField(source="owner.username")
    spec = serializers.DictField()
    runs = serializers.SerializerMethodField()

    class Meta:
        model = Experiment
        fields = read_only_fields = ["id", "name", "owner", "created_at", "spec", "runs"]

    @extend_schema_field(RunSummarySerializer(many=True))
    def get_runs(self, experiment: Experiment) -> object:
        return RunSummarySerializer(
            described_runs().filter(experiment=experiment), many=True, context=self.context
        ).data


class UploadSerializer(serializers.Serializer):
    spec = serializers.CharField(help_text="YAML or JSON, as a field or a file.")
    code = serializers.ListField(child=serializers.FileField(), required=False)
    dataset = serializers.ListField(child=serializers.FileField(), required=False)


class SubmissionQuerySerializer(serializers.Serializer):
    priority = priority_field(default=0)


class CheckSerializer(serializers.Serializer):
    runs = serializers.IntegerField(help_text="How many it would queue.")
    spec = serializers.DictField(help_text="With every default filled in.")


class QueuedRunSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    priority = serializers.IntegerField()
    reason = serializers.CharField(help_text="Why it waits.")


class ClusterSerializer(serializers.Serializer):
    up = serializers.BooleanField(help_text="Whether runs can start.")
    cpus = serializers.FloatField()
    gpus = serializers.FloatField()
    memory = serializers.IntegerField(help_text="In bytes.")
    used_cpus = serializers.FloatField()
    used_gpus = serializers.FloatField()
    used_memory = serializers.IntegerField()
    running = serializers.IntegerField()
    queued = serializers.IntegerField()
    queue = QueuedRunSerializer(many=True, help_text="Its front, in order.")
