from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.views import APIView

from paceline_server.downloads import AnyAccept, Download
from paceline_server.experiments.models import Run
from paceline_server.exporting.exports import open_export
from paceline_server.queries import read_query
from paceline_server.refusals import RefusalSerializer

KINDS = ["onnx", "pt2"]


class ExportQuerySerializer(serializers.Serializer):
    best = serializers.BooleanField(default=False, help_text="The policy with the best score, and not the newest.")


class ExportView(APIView):
    content_negotiation_class = AnyAccept

    @extend_schema(
        parameters=[ExportQuerySerializer, OpenApiParameter("kind", str, "path", enum=KINDS)],
        responses={
            (200, "application/octet-stream"): OpenApiTypes.BINARY,
            **dict.fromkeys((404, 409, 422, 503), RefusalSerializer),
        },
    )
    def get(self, request: Request, id: int, kind: str) -> Download:
        """Download the policy for ONNX or torch.export. The first request for a checkpoint takes some seconds."""
        run, best = get_object_or_404(Run, pk=id), read_query(request, ExportQuerySerializer)["best"]
        if kind not in KINDS:
            raise NotFound(f"A policy is exported as {' or '.join(KINDS)}.")
        name = f"run-{run.pk}{'-best' if best else ''}.{kind}"
        return Download(open_export(run, kind, best), name)
