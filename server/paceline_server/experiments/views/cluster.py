"""Whether runs can start, and what they wait for."""

from django.http import HttpRequest, JsonResponse
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from paceline_server.experiments.models import Cluster
from paceline_server.experiments.serializers.experiments import ClusterSerializer


def healthz(request: HttpRequest) -> JsonResponse:
    if Cluster.is_up():
        return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "waiting for the reconciler and Ray"}, status=status.HTTP_503_SERVICE_UNAVAILABLE)


class ClusterView(APIView):
    @extend_schema(responses=ClusterSerializer)
    def get(self, request: Request) -> Response:
        """Say what the cluster has, what running runs hold of it, and which runs wait."""
        return Response(ClusterSerializer(Cluster.summary()).data)
