from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, JsonResponse
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from paceline.spec import SpecError
from paceline.spec.events import BufferStats
from paceline_server.experiments import serializers as shapes
from paceline_server.experiments.models import BufferSnapshot, Cluster, Experiment, Run
from paceline_server.experiments.permissions import CodeNotAllowed
from paceline_server.experiments.series import read_series
from paceline_server.experiments.submission import submit
from paceline_server.experiments.uploads import SpecParser, read_submission


def healthz(request: HttpRequest) -> JsonResponse:
    if Cluster.is_up():
        return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "waiting for the reconciler and Ray"}, status=status.HTTP_503_SERVICE_UNAVAILABLE)


class ExperimentViewSet(mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    queryset = Experiment.objects.all()
    serializer_class = shapes.ExperimentSerializer
    parser_classes = [MultiPartParser, SpecParser]

    @extend_schema(
        request={
            "application/json": OpenApiTypes.OBJECT,
            "application/yaml": OpenApiTypes.OBJECT,
            "multipart/form-data": shapes.UploadSerializer,
        },
        responses={201: shapes.ExperimentSerializer, 400: shapes.RefusalSerializer, 403: shapes.RefusalSerializer},
    )
    def create(self, request: Request) -> Response:
        """Check a spec against its env or dataset, and queue its runs."""
        try:
            experiment = submit(*read_submission(request), owner=request.user)  # type: ignore[arg-type]
        except SpecError as error:
            refusal = shapes.RefusalSerializer({"detail": str(error), "problems": error.problems})
            forbidden = isinstance(error, CodeNotAllowed)
            return Response(refusal.data, status.HTTP_403_FORBIDDEN if forbidden else status.HTTP_400_BAD_REQUEST)
        return Response(self.get_serializer(experiment).data, status.HTTP_201_CREATED)


class RunViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = Run.objects.all()
    filter_backends = [DjangoFilterBackend]
    filterset_fields = ["status", "experiment"]

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return shapes.RunSummarySerializer if self.action == "list" else shapes.RunSerializer

    @extend_schema(parameters=[shapes.ReportQuerySerializer], responses=shapes.ReportPageSerializer)
    @action(detail=True)
    def reports(self, request: Request, pk: str) -> Response:
        """List the run's reports, oldest first."""
        return self._page(self.get_object().reports_after, shapes.ReportQuerySerializer)

    @extend_schema(parameters=[shapes.SamplesQuerySerializer], responses=shapes.SamplesPageSerializer)
    @action(detail=True)
    def samples(self, request: Request, pk: str) -> Response:
        """List some of what a language model generated for each report, oldest first."""
        return self._page(self.get_object().samples_after, shapes.SamplesQuerySerializer)

    @extend_schema(parameters=[shapes.MetricsQuerySerializer], responses=shapes.MetricsSerializer)
    @action(detail=True)
    def metrics(self, request: Request, pk: str) -> Response:
        """Return series for drawing. Thinning keeps spikes and gaps."""
        run, query = self.get_object(), self._query(shapes.MetricsQuerySerializer)
        keys = {key.strip() for key in query["keys"].split(",")} - {""}
        return Response({"epoch": run.epoch, "seq": run.seq, "series": read_series(run, keys, query["points"])})

    @extend_schema(responses=BufferStats)
    @action(detail=True)
    def buffer(self, request: Request, pk: str) -> Response:
        """Return the newest statistics and histograms of the run's buffer."""
        stats = BufferSnapshot.newest(self.get_object())
        if stats is None:
            raise NotFound("This run has not reported on a buffer.")
        return Response(stats)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop the run for good. A run that is training gets a moment to write a checkpoint."""
        run = self.get_object()
        if not run.may_be_changed_by(request.user):
            raise PermissionDenied(
                f"Only {run.experiment.owner}, who submitted this run, or a superuser can cancel it."
            )
        run.cancel()
        if not run.cancel_requested:
            return Response({"detail": f"This run has already {run.status}."}, status.HTTP_409_CONFLICT)
        return Response(self.get_serializer(run).data)

    def _page(self, read: Callable[[int, int], list[dict[str, Any]]], shape: type[serializers.Serializer]) -> Response:
        query = self._query(shape)
        rows = read(query["after"], query["limit"] + 1)  # The extra row shows whether another page follows.
        page, more = rows[: query["limit"]], len(rows) > query["limit"]
        following = replace_query_param(self.request.build_absolute_uri(), "after", page[-1]["seq"]) if more else None
        return Response({"next": following, "results": page})

    def _query(self, shape: type[serializers.Serializer]) -> dict[str, Any]:
        query = shape(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return query.validated_data
