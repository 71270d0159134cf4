"""What a run reported."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from paceline.spec.events import BufferStats
from paceline_server.downloads import Table
from paceline_server.experiments.models import BufferSnapshot
from paceline_server.experiments.serializers import records as shapes
from paceline_server.experiments.series import read_thinned
from paceline_server.experiments.tables import reports_table
from paceline_server.experiments.views.base import PartOfRunViewSet
from paceline_server.paging import page_of, whole_list
from paceline_server.queries import read_query

_SERIES_FIELDS = {axis: axis for axis in ("seq", "env_steps", "updates", "seconds")} | {"values": "value"}


class RecordViewSet(PartOfRunViewSet):
    @extend_schema(parameters=[shapes.ReportQuerySerializer], responses=page_of(shapes.ReportSerializer))
    @action(detail=True)
    def reports(self, request: Request, pk: str) -> Response:
        """List the run's reports, oldest first."""
        return self._page(self.get_object().reports_after, shapes.ReportQuerySerializer)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def export(self, request: Request, pk: str) -> Table:
        """Download all the run's reports as CSV."""
        return reports_table(self.get_object())

    @extend_schema(parameters=[shapes.SamplesQuerySerializer], responses=page_of(shapes.SamplesSerializer))
    @action(detail=True)
    def samples(self, request: Request, pk: str) -> Response:
        """List some of what a language model generated for each report, oldest first."""
        return self._page(self.get_object().samples_after, shapes.SamplesQuerySerializer)

    @extend_schema(parameters=[shapes.MetricsQuerySerializer], responses=shapes.MetricsSerializer)
    @action(detail=True)
    def metrics(self, request: Request, pk: str) -> Response:
        """Return series for drawing. Thinning keeps both ends, spikes and gaps."""
        run, query = self.get_object(), read_query(request, shapes.MetricsQuerySerializer)
        thinned = read_thinned(run, query.get("keys", ()), query["points"], query["from_seq"], query.get("to_seq"))
        series = {
            key: {name: points[field].tolist() for name, field in _SERIES_FIELDS.items()}
            for key, points in thinned.items()
        }
        return Response({"epoch": run.epoch, "seq": run.seq, "series": series})

    @extend_schema(parameters=[shapes.BufferQuerySerializer], responses=BufferStats)
    @action(detail=True)
    def buffer(self, request: Request, pk: str) -> Response:
        """Return the statistics and histograms of the run's buffer, by default the newest."""
        stats = BufferSnapshot.newest(self.get_object(), read_query(request, shapes.BufferQuerySerializer).get("seq"))
        if stats is None:
            raise NotFound("This run had not reported on a buffer.")
        return Response(stats)

    @extend_schema(responses=page_of(shapes.BufferMomentSerializer))
    @action(detail=True, url_path="buffer/history")
    def buffer_history(self, request: Request, pk: str) -> Response:
        """List the reports at which a snapshot of the buffer is kept, oldest first."""
        return whole_list(self.get_object().buffer_snapshots.order_by("seq").values("seq", "env_steps"))

    def _page(self, read: Callable[[int, int], list[dict[str, Any]]], shape: type[serializers.Serializer]) -> Response:
        query = read_query(self.request, shape)
        rows = read(query["after"], query["limit"] + 1)  # The extra row shows whether another page follows.
        page, more = rows[: query["limit"]], len(rows) > query["limit"]
        following = replace_query_param(self.request.build_absolute_uri(), "after", page[-1]["seq"]) if more else None
        return Response({"next": following, "results": page})
