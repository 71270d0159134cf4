"""Submitting a spec, and what became of it."""

from typing import Any

from django.db.models import Count, OuterRef, Subquery
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from paceline.spec import SpecError, parse_spec
from paceline_server.experiments.models import Experiment, Run
from paceline_server.experiments.serializers import experiments as shapes
from paceline_server.experiments.submission import submit
from paceline_server.experiments.uploads import SpecParser, Uploads, read_submission
from paceline_server.experiments.views.base import ApiViewSet
from paceline_server.queries import read_query
from paceline_server.text import check_storable

SPEC_BODIES = {
    "application/json": OpenApiTypes.OBJECT,
    "application/yaml": OpenApiTypes.OBJECT,
    "multipart/form-data": shapes.UploadSerializer,
}
KEY, MAX_KEY_LENGTH = "Idempotency-Key", 255
KEY_HEADER = OpenApiParameter(
    KEY, str, "header", description="Sending a submission again with the same key returns the first experiment."
)


class ExperimentViewSet(mixins.RetrieveModelMixin, ApiViewSet):
    """One submission, with its runs."""

    queryset = Experiment.objects.select_related("owner")
    serializer_class = shapes.ExperimentSerializer
    parser_classes = [MultiPartParser, SpecParser]

    @extend_schema(responses=shapes.ExperimentSummarySerializer(many=True))
    def list(self, request: Request) -> Response:
        """List experiments, the newest first."""
        counts = Run.objects.filter(experiment=OuterRef("pk")).order_by().values("experiment").annotate(n=Count("pk"))
        page = self.paginate_queryset(self.get_queryset().annotate(run_count=Subquery(counts.values("n"))))
        return self.get_paginated_response(shapes.ExperimentSummarySerializer(page, many=True).data)

    @extend_schema(
        parameters=[shapes.SubmissionQuerySerializer, KEY_HEADER],
        request=SPEC_BODIES,
        responses={201: shapes.ExperimentSerializer},
    )
    def create(self, request: Request) -> Response:
        """Check a spec against its env or dataset, and queue its runs."""
        query, key = read_query(request, shapes.SubmissionQuerySerializer), request.headers.get(KEY, "")
        if len(key) > MAX_KEY_LENGTH or not key.isprintable():
            raise SpecError.at(KEY, f"should be at most {MAX_KEY_LENGTH} printable characters.")
        experiment = submit(*self._submission(), owner=self.user, key=key, priority=query["priority"])
        return Response(self.get_serializer(experiment).data, status.HTTP_201_CREATED)

    @extend_schema(request=SPEC_BODIES, responses=shapes.CheckSerializer)
    @action(detail=False, methods=["post"], permission_classes=[IsAuthenticated])
    def check(self, request: Request) -> Response:
        """Check a spec's keys and values, and queue nothing. This is quick, because no env is built."""
        spec = parse_spec(self._submission()[0])
        return Response({"runs": len(spec.runs()), "spec": spec.document()})

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete an experiment with all its runs, unless one of them is running."""
        experiment = self.get_object()
        self.check_owner(experiment)
        experiment.remove()
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _submission(self) -> tuple[dict[str, Any], Uploads]:
        document, uploads = read_submission(self.request)
        check_storable(document)
        return document, uploads
