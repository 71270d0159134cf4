"""Follows runs in the database on behalf of all the sockets of this process.

A channel layer would drop messages to a slow reader. Here each reader has a cursor, and may take as long as it likes.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import DatabaseError, connection

from paceline_server.experiments.models import BufferSnapshot, Run

logger = logging.getLogger(__name__)
T = TypeVar("T")

POLL_SECONDS = 0.1
PAGE = 500

# One thread, so that its database connection stays open between polls.
_reader = ThreadPoolExecutor(1, "tail")


@dataclass(frozen=True)
class Snapshot:
    """A run at one revision. `recent` holds its reports since the snapshot before, for readers that have kept up."""

    run: Run
    buffer: dict[str, Any] | None
    recent: list[dict[str, Any]]

    async def pages_after(self, seq: int) -> AsyncIterator[list[dict[str, Any]]]:
        while seq < self.run.seq:
            page = self.recent
            if not page or page[0]["seq"] != seq + 1:
                page = await _read(self.run.reports_after, seq, PAGE)
            if not page:
                return  # The run was rewound just now, as the next snapshot will say.
            yield page
            seq = page[-1]["seq"]


@dataclass
class Feed:
    """The newest snapshot of one run. It is None at first, and again if the run is deleted."""

    snapshot: Snapshot | None = None
    readers: set[asyncio.Event] = field(default_factory=set)


class Tail:
    def __init__(self) -> None:
        self._feeds: dict[int, Feed] = defaultdict(Feed)
        self._poller: asyncio.Task[None] | None = None

    async def follow(self, run_id: int) -> AsyncGenerator[Snapshot, None]:
        """Yield the run as it is, and again after each change, until it is deleted. A slow reader skips snapshots."""
        with self._reading(run_id) as (feed, changed):
            while await changed.wait() and feed.snapshot:
                changed.clear()
                yield feed.snapshot

    @contextmanager
    def _reading(self, run_id: int) -> Iterator[tuple[Feed, asyncio.Event]]:
        feed, changed = self._feeds[run_id], asyncio.Event()
        feed.readers.add(changed)
        if feed.snapshot:
            changed.set()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            yield feed, changed
        finally:
            feed.readers.remove(changed)
            if not feed.readers:
                del self._feeds[run_id]

    async def _poll(self) -> None:
        while feeds := dict(self._feeds):
            try:
                changes = await _read(_changes, {run_id: feed.snapshot for run_id, feed in feeds.items()})
            except DatabaseError:
                logger.exception("Cannot read the runs that sockets watch")
                changes = {}
            for run_id, snapshot in changes.items():
                feeds[run_id].snapshot = snapshot
                for changed in feeds[run_id].readers:
                    changed.set()
            await asyncio.sleep(POLL_SECONDS)


def _changes(known: dict[int, Snapshot | None]) -> dict[int, Snapshot | None]:
    """Return a new snapshot of each run that has changed, and None for each that is gone."""
    runs = {run.pk: run for run in Run.objects.filter(pk__in=known)}
    changes: dict[int, Snapshot | None] = dict.fromkeys(known.keys() - runs.keys())
    for run_id, run in runs.items():
        last = known[run_id]
        if last is None or last.run.revision != run.revision:
            recent = run.reports_after(last.run.seq, PAGE) if last else []
            changes[run_id] = Snapshot(run, BufferSnapshot.newest(run), recent)
    return changes


async def _read(query: Callable[..., T], *arguments: Any) -> T:
    def attempt() -> T:
        try:
            return query(*arguments)
        except DatabaseError:
            connection.close()  # The next query opens a new one.
            raise

    return await asyncio.get_running_loop().run_in_executor(_reader, attempt)


tail = Tail()
