"""Finding runs, and changing them."""

from typing import Any

from django.db.models import Count, QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from paceline_server.downloads import Table
from paceline_server.experiments import continuing, listing
from paceline_server.experiments.models import Run, Tag
from paceline_server.experiments.serializers import runs as shapes
from paceline_server.experiments.serializers.experiments import ExperimentSerializer
from paceline_server.experiments.tables import runs_table
from paceline_server.experiments.views.base import ApiViewSet
from paceline_server.paging import in_order, page_of, whole_list
from paceline_server.queries import read_query
from paceline_server.text import check_storable


class RunViewSet(mixins.RetrieveModelMixin, ApiViewSet):
    """A run: its status, its result so far and its resolved spec."""

    queryset = listing.described_runs()
    serializer_class = shapes.RunSerializer

    @extend_schema(parameters=[shapes.RunQuerySerializer], responses=shapes.RunSummarySerializer(many=True))
    def list(self, request: Request) -> Response:
        """List runs, by default the newest first."""
        page = self.paginate_queryset(self._matching())
        summaries = shapes.RunSummarySerializer(page, many=True, context=self.get_serializer_context())
        return self.get_paginated_response(summaries.data)

    @extend_schema(parameters=[shapes.RunQuerySerializer], responses={(200, "text/csv"): OpenApiTypes.STR})
    def export(self, request: Request) -> Table:
        """Download all the runs that a list would have, as CSV."""
        runs = self._matching()
        return runs_table(in_order(runs, self.ordering))

    @extend_schema(request=shapes.RunChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Set a run's name, tags, notes or priority."""
        self._own_run().edit(**self._body(shapes.RunChangeSerializer))
        return self.retrieve(request)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a run that is not running, with its reports and files."""
        self._own_run().remove()
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, pk: str) -> Response:
        """Have the run write a checkpoint and give back its resources, or take it out of the queue."""
        self._own_run().pause()
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """End the run. One that is training gets a moment to write a checkpoint."""
        self._own_run().cancel()
        return self.retrieve(request)

    @extend_schema(request=shapes.ResumeSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Queue the run to go on from its last checkpoint. One that has succeeded needs a later `stop`."""
        run, body = self._own_run(), self._body(shapes.ResumeSerializer)
        continuing.resume(run, self.user, body.get("stop") or None)
        return self.retrieve(request)

    @extend_schema(request=shapes.ForkSerializer, responses={201: ExperimentSerializer})
    @action(detail=True, methods=["post"])
    def fork(self, request: Request, pk: str) -> Response:
        """Queue a new run of your own that goes on from a checkpoint of this one, with changed settings."""
        run, body = self.get_object(), self._body(shapes.ForkSerializer)
        experiment = continuing.fork(run, self.user, body.get("checkpoint"), body.get("changes", {}))
        reply = ExperimentSerializer(experiment, context=self.get_serializer_context())
        return Response(reply.data, status.HTTP_201_CREATED)

    def _matching(self) -> QuerySet[Run]:
        query = read_query(self.request, shapes.RunQuerySerializer)
        self.ordering = listing.ORDERINGS[query["ordering"]]
        return listing.matching(self.get_queryset(), query)

    def _own_run(self) -> Run:
        run = self.get_object()
        self.check_owner(run.experiment)
        return run

    def _body(self, shape: type[serializers.Serializer]) -> dict[str, Any]:
        body = shape(data=self.request.data)
        body.is_valid(raise_exception=True)
        check_storable(body.validated_data)  # A form has not been through the JSON parser.
        return body.validated_data


class TagViewSet(ApiViewSet):
    queryset = Tag.objects.all()

    @extend_schema(responses=page_of(shapes.TagSerializer))
    def index(self, request: Request) -> Response:
        """List the tags in use, by name."""
        return whole_list(self.get_queryset().values("name").annotate(runs=Count("run")).order_by("name"))
