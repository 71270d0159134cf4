"""Replies that are sent piece by piece: files and CSV tables."""

import csv
import io
import itertools
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import Any

from asgiref.sync import sync_to_async
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.negotiation import DefaultContentNegotiation

_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_PER_PIECE = 1000


class Streamed(StreamingHttpResponse):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        # Under ASGI, Django would read an ordinary iterator to its end before it sent anything.
        pieces = iter(self)
        read = sync_to_async(lambda: next(pieces, None))
        while (piece := await read()) is not None:
            yield piece


class Download(Streamed, FileResponse):
    """An open file. A browser saves it and never shows it, whatever a user's code wrote there."""

    block_size = 2**20

    def __init__(self, file: io.IOBase, filename: str) -> None:
        super().__init__(file, as_attachment=True, filename=filename, content_type="application/octet-stream")
        # A run may be adding to the file, and a reply that is longer than it said is cut off.
        self.streaming_content = _first(int(self["Content-Length"]), iter(self))


class Table(Streamed):
    """Rows as CSV. Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def __init__(self, header: Sequence[str], rows: Iterable[Iterable[Any]], filename: str) -> None:
        super().__init__(_csv(itertools.chain([header], rows)), content_type="text/csv; charset=utf-8")
        self["Content-Disposition"] = str(content_disposition_header(True, filename))


class AnyAccept(DefaultContentNegotiation):
    """For views that send something other than JSON. Their errors are JSON, whatever the client accepts."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


def _first(size: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    while size > 0 and (piece := next(pieces, b"")):
        yield piece[:size]
        size -= len(piece)


def _csv(rows: Iterator[Iterable[Any]]) -> Iterator[str]:
    while batch := list(itertools.islice(rows, _ROWS_PER_PIECE)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_MARKS) else cell for cell in row]
            for row in batch
        )
        yield text.getvalue()
