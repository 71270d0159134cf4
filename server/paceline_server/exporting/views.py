from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.views import APIView

from paceline_server.experiments.models import Run
from paceline_server.exporting.exports import open_export

KINDS = ["onnx", "pt2"]


class ExportQuerySerializer(serializers.Serializer):
    best = serializers.BooleanField(default=False, help_text="The policy with the best score, and not the newest.")


class ExportRefusalSerializer(serializers.Serializer):
    detail = serializers.CharField()


class ExportView(APIView):
    @extend_schema(
        parameters=[ExportQuerySerializer, OpenApiParameter("kind", str, "path", enum=KINDS)],
        responses={
            (200, "application/octet-stream"): OpenApiTypes.BINARY,
            **dict.fromkeys((404, 409, 422, 503), ExportRefusalSerializer),
        },
    )
    def get(self, request: Request, id: int, kind: str) -> FileResponse:
        """Download the policy for ONNX or torch.export. The first request for a checkpoint takes some seconds."""
        run, query = get_object_or_404(Run, pk=id), ExportQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        if kind not in KINDS:
            raise NotFound(f"A policy is exported as {' or '.join(KINDS)}.")
        best = query.validated_data["best"]
        name = f"run-{run.pk}{'-best' if best else ''}.{kind}"
        return FileResponse(
            open_export(run, kind, best), as_attachment=True, filename=name, content_type="application/octet-stream"
        )
