from django.http import HttpResponse
from prometheus_client.exposition import choose_encoder
from rest_framework.request import Request
from rest_framework.views import APIView

from paceline_server.downloads import AnyAccept
from paceline_server.operations.metrics import registry


class MetricsView(APIView):
    schema = None
    content_negotiation_class = AnyAccept  # DRF knows none of Prometheus's formats.

    def get(self, request: Request) -> HttpResponse:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(encode(registry), content_type=content_type)
