"""Reads a submission from a request."""

from typing import IO, Any

from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from paceline.spec import SpecError, read_document
from paceline.spec.documents import MAX_BYTES


class SpecParser(BaseParser):
    """Takes a body of any type for the spec's text. JSON is YAML too, and one reader holds both to the same limits."""

    media_type = "*/*"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> dict[str, Any]:
        return {"spec": stream.read(MAX_BYTES + 1)}


def read_submission(request: Request) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the spec's document and the uploaded code files."""
    text = request.data.get("spec", "")  # type: ignore[union-attr]
    document = read_document(text if isinstance(text, str | bytes) else text.read(MAX_BYTES + 1))
    files = request.FILES.getlist("code")
    code = {str(file.name): file.read() for file in files}
    if len(code) < len(files):
        raise SpecError.at("code", "two uploaded files have the same name.")
    return document, code
