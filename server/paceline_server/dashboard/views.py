from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from paceline.spec import spec_schema
from paceline.spec.experiment import ALGORITHMS
from paceline.spec.metrics import METRICS
from paceline_server.dashboard.catalog import examples

# Read at the start, when WhiteNoise lists its files: it would not find those that a later build names.
_INDEX = Path(file).read_bytes() if (file := finders.find("dashboard/index.html")) else None


@require_safe
@never_cache
def page(request: HttpRequest, **route: object) -> HttpResponse:
    """Serve the dashboard, which draws the route itself. It holds no data, so it needs no login."""
    if _INDEX is None:
        advice = "The dashboard is not built. Run `make setup` in the checkout, and start the server again."
        return HttpResponse(advice, content_type="text/plain", status=status.HTTP_503_SERVICE_UNAVAILABLE)
    return HttpResponse(_INDEX if request.user.is_authenticated else _INDEX.replace(b"<html", b"<html data-signed-out"))


class ExampleSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    text = serializers.CharField()


class CatalogSerializer(serializers.Serializer):
    algorithms = serializers.ListField(child=serializers.CharField())
    examples = ExampleSerializer(many=True)
    metrics = serializers.DictField(child=serializers.CharField(), help_text="What each metric means.")
    spec_schema = serializers.DictField(help_text="The JSON schema of a spec.")


class CatalogView(APIView):
    @extend_schema(responses=CatalogSerializer)
    def get(self, request: Request) -> Response:
        """Describe what this server can train and report."""
        catalog = {"algorithms": ALGORITHMS, "examples": examples(), "metrics": METRICS, "spec_schema": spec_schema()}
        return Response(CatalogSerializer(catalog).data)
