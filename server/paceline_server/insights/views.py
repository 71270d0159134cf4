from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from paceline.insights.comparison import Comparison
from paceline.insights.findings import Diagnoses
from paceline_server.downloads import AnyAccept
from paceline_server.experiments.models import Run
from paceline_server.insights.comparing import compare_runs
from paceline_server.insights.diagnosing import diagnose_run
from paceline_server.insights.videos import Videos, request_videos, send_video
from paceline_server.queries import CommaSeparated, Count, read_query

MAX_COMPARED_RUNS = 256


class DiagnosesView(APIView):
    @extend_schema(responses=Diagnoses)
    def get(self, request: Request, pk: int) -> Response:
        """Say what seems to be wrong with the run, with the evidence and a setting to try."""
        return Response(Diagnoses(next=None, results=diagnose_run(get_object_or_404(Run, pk=pk))).model_dump())


class VideosView(APIView):
    @extend_schema(operation_id="runs_videos_list", responses=Videos)
    def get(self, request: Request, pk: int) -> Response:
        """List videos of the greedy policy across training. Those that are missing are filmed in the background."""
        return Response(request_videos(get_object_or_404(Run, pk=pk)).model_dump())


class VideoView(APIView):
    content_negotiation_class = AnyAccept

    @extend_schema(responses={(status, "video/mp4"): OpenApiTypes.BINARY for status in (200, 206)})
    def get(self, request: Request, pk: int, name: str) -> HttpResponse:
        """Download one video, or a range of it."""
        return send_video(request, get_object_or_404(Run, pk=pk), name)


class CompareQuerySerializer(serializers.Serializer):
    runs = CommaSeparated(child=Count(), min_length=1, max_length=MAX_COMPARED_RUNS)
    key = serializers.CharField(default="", allow_blank=True, help_text="A metric. Empty: the return, or the reward.")
    x = serializers.ChoiceField(["env_steps", "seconds", "updates"], default="env_steps")
    points = serializers.IntegerField(default=200, min_value=2, max_value=1000)


class CompareView(APIView):
    @extend_schema(parameters=[CompareQuerySerializer], responses=Comparison)
    def get(self, request: Request) -> Response:
        """Group runs by setting, and give each group's interquartile mean with a 95% bootstrap interval."""
        query = read_query(request, CompareQuerySerializer)
        ids = dict.fromkeys(query["runs"])
        runs = Run.objects.in_bulk(ids)
        if missing := ids.keys() - runs.keys():
            raise NotFound(f"There is no run {min(missing)}.")
        return Response(compare_runs([runs[pk] for pk in ids], query["key"], query["x"], query["points"]).model_dump())
