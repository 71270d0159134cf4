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
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from django.db import DatabaseError, InterfaceError, connections

from paceline_server.experiments.listing import described_runs
from paceline_server.experiments.models import BufferSnapshot, Run
from paceline_server.experiments.serializers.runs import RunSerializer
from paceline_server.json_bodies import encode

logger = logging.getLogger(__name__)
T = TypeVar("T")

POLL_SECONDS = 0.025
IDLE_POLL_SECONDS = 0.1  # While none of the watched runs is running.
PAGE = 256
PAGE_CHARACTERS = 2**19  # Clients commonly refuse a message of more than 1 MiB.
_STATE = (
    *("status", "phase", "reason", "notices", "epoch", "pause_requested", "cancel_requested"),
    *("name", "notes", "priority", "spec", "environment"),
)

# One thread, so that its database connection stays open between polls.
_reader = ThreadPoolExecutor(1, "tail")


def message(kind: str, **fields: Any) -> str:
    return encode({"type": kind, **fields}).decode()


class Page(NamedTuple):
    """The reports from `first` to `last`, as a message."""

    first: int
    last: int
    message: str


@dataclass(frozen=True)
class Snapshot:
    """A run at one revision, with messages that are encoded once for all its readers."""

    run: Run
    buffer_message: str | None
    recent: Page | None
    """The reports since the snapshot before, for readers that have kept up."""

    @cached_property
    def state(self) -> list[Any]:
        """What a status message is sent for. It leaves out the progress, which reports tell."""
        return [*(getattr(self.run, name) for name in _STATE), {tag.name for tag in self.run.tags.all()}]

    @cached_property
    def description(self) -> dict[str, Any]:
        return dict(RunSerializer(self.run).data)

    async def pages_after(self, seq: int) -> AsyncIterator[Page]:
        while seq < self.run.seq:
            page = self.recent
            if not page or page.first != seq + 1:
                page = await _read(_page_after, self.run, seq)
            if not page:
                return  # The run was rewound just now, as the next snapshot will say.
            yield page
            seq = page.last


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
            except (DatabaseError, InterfaceError):
                logger.exception("Cannot read the runs that sockets watch")
                await asyncio.sleep(1)
                continue
            for run_id, snapshot in changes.items():
                feeds[run_id].snapshot = snapshot
                for changed in feeds[run_id].readers:
                    changed.set()
            busy = any(feed.snapshot and feed.snapshot.run.is_running for feed in feeds.values())
            await asyncio.sleep(POLL_SECONDS if busy else IDLE_POLL_SECONDS)
        _reader.submit(connections.close_all)  # Nobody watches, perhaps for days.


def _changes(known: dict[int, Snapshot | None]) -> dict[int, Snapshot | None]:
    """Return a new snapshot of each run that has changed, and None for each that is gone."""
    revisions = dict(Run.objects.filter(pk__in=known).values_list("pk", "revision"))
    changed = [pk for pk, last in known.items() if last is None or last.run.revision != revisions.get(pk)]
    changes: dict[int, Snapshot | None] = dict.fromkeys(changed)
    for run in described_runs().filter(pk__in=changed) if changed else ():
        last, buffer = known[run.pk], BufferSnapshot.newest(run)
        recent = _page_after(run, last.run.seq) if last else None
        changes[run.pk] = Snapshot(run, message("buffer", buffer=buffer) if buffer else None, recent)
    return changes


def _page_after(run: Run, seq: int) -> Page | None:
    reports = run.reports_after(seq, PAGE)
    while len(text := message("reports", reports=reports)) > PAGE_CHARACTERS and len(reports) > 1:
        del reports[len(reports) // 2 :]
    return Page(reports[0]["seq"], reports[-1]["seq"], text) if reports else None


async def _read(query: Callable[..., T], *arguments: Any) -> T:
    def attempt() -> T:
        try:
            return query(*arguments)
        except (DatabaseError, InterfaceError):
            connections.close_all()  # The next query opens a new one.
            raise

    return await asyncio.get_running_loop().run_in_executor(_reader, attempt)


tail = Tail()
