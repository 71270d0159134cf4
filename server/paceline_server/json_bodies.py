"""JSON as the API reads and writes it."""

from collections.abc import Mapping
from typing import IO, Any

from pydantic_core import to_json
from rest_framework import parsers, renderers

from paceline.spec import SpecError
from paceline.spec.documents import MAX_DEPTH
from paceline_server.text import check_storable


def encode(data: Any) -> bytes:
    """Return strict JSON, in which NaN is null. On floats this is several times as fast as the standard library."""
    return to_json(data, inf_nan_mode="null")


class JSONParser(parsers.JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        try:
            # JSON is UTF-8, whichever of Python's codecs the header names.
            data = super().parse(stream, media_type, {"encoding": "utf-8-sig"})
        except RecursionError:
            raise SpecError.at("", f"The body is nested more than {MAX_DEPTH} deep.") from None
        check_storable(data)
        return data


class JSONRenderer(renderers.JSONRenderer):
    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else encode(data)
