"""Lists come as {"next", "results"}. `next` holds the last row's place, so new and deleted rows shift nothing."""

from collections.abc import Iterable
from typing import Any

from django.core import signing
from django.db.models import F, Q, QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from paceline.spec import SpecError
from paceline_server.queries import read_query

PAGE_SIZE, MAX_PAGE_SIZE = 50, 200


class PageQuerySerializer(serializers.Serializer):
    limit = serializers.IntegerField(default=PAGE_SIZE, min_value=1, max_value=MAX_PAGE_SIZE)
    cursor = serializers.CharField(required=False)


def page_of(row: type[serializers.Serializer]) -> type[serializers.Serializer]:
    """Return the shape of a list of `row`, for the schema of a view that has no queryset to page."""
    fields = {"next": serializers.URLField(allow_null=True), "results": row(many=True)}
    return type(row.__name__.replace("Serializer", "PageSerializer"), (serializers.Serializer,), fields)


def whole_list(rows: Iterable[Any]) -> Response:
    """Return a list that is short enough to need one page."""
    return Response({"next": None, "results": list(rows)})


def in_order(rows: QuerySet, ordering: str) -> QuerySet:
    """Sort by one column, such as `-best_score`, with nulls last in either direction. The id breaks ties."""
    column, descending = F(ordering.removeprefix("-")), ordering.startswith("-")
    if column == F("id"):
        return rows.order_by(ordering)
    return rows.order_by(
        *((column.desc(nulls_last=True), "-id") if descending else (column.asc(nulls_last=True), "id"))
    )


def fetch_in_order(rows: QuerySet, ids: list[int]) -> list[Any]:
    """Return the rows with these ids, but for any that have since gone."""
    found = rows.order_by().in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


class NewestFirst(BasePagination):
    """Pages by the view's `ordering` if it has one. DRF's own cursor counts its way through ties, and loses nulls."""

    def paginate_queryset(self, queryset: QuerySet, request: Request, view: Any = None) -> list[Any]:  # type: ignore[override]
        query, ordering = read_query(request, PageQuerySerializer), getattr(view, "ordering", "-id")
        signer, limit = signing.Signer(salt=f"{request.path} by {ordering}"), query["limit"]
        rows = in_order(queryset, ordering)
        if "cursor" in query:
            try:
                rows = rows.filter(_after(ordering, *signer.unsign_object(query["cursor"])))
            except signing.BadSignature:
                raise SpecError.at("cursor", "is not from a page of this list in this order.") from None
        # Only the places are sorted, as whole rows are wide. The extra one shows whether another page follows.
        places = list(rows.values_list(ordering.removeprefix("-"), "pk")[: limit + 1])
        self.next = None
        if len(places) > limit:
            cursor = signer.sign_object(places[limit - 1])
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return fetch_in_order(queryset, [pk for _, pk in places[:limit]])

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next, "results": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"next": {"type": ["string", "null"], "format": "uri"}, "results": schema}
        return {"type": "object", "required": list(properties), "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE, "default": PAGE_SIZE}
        return [
            {"name": "limit", "in": "query", "schema": limit},
            {"name": "cursor", "in": "query", "schema": {"type": "string"}, "description": "As `next` has it."},
        ]


def _after(ordering: str, value: Any, pk: int) -> Q:
    column, beyond = ordering.removeprefix("-"), "lt" if ordering.startswith("-") else "gt"
    next_of_a_tie = Q((column, value), (f"pk__{beyond}", pk))
    if value is None:
        return next_of_a_tie
    return next_of_a_tie | Q((f"{column}__{beyond}", value)) | Q((column, None))
