"""Reads a URL's query with a serializer, which also describes it in the OpenAPI schema."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

MAX_INTEGER = 2**63 - 1


def read_query(request: Request, shape: type[serializers.Serializer]) -> dict[str, Any]:
    query = shape(data=request.query_params)
    query.is_valid(raise_exception=True)
    return query.validated_data


class Count(serializers.IntegerField):
    """A whole number, 0 or more, that every database can hold."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_INTEGER, **options)


@extend_schema_field(OpenApiTypes.STR)
class CommaSeparated(serializers.ListField):
    """Takes `ids=1,2`, and `ids=1&ids=2` too."""

    def __init__(self, max_length: int = 200, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)

    def to_internal_value(self, data: Any) -> list[Any]:
        return super().to_internal_value([part.strip() for text in data for part in text.split(",") if part.strip()])
