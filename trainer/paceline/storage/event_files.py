"""A run's reports as a TensorBoard event file."""

import importlib.util
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from paceline.spec import Report, SpecError

_SUFFIX = ".paceline"


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise SpecError.at("tensorboard", "is not installed. Run: pip install tensorboard")


class EventFile:
    """Scalars against env steps. TensorBoard's relative time is seconds of training."""

    def __init__(self, folder: Path) -> None:
        require_tensorboard()
        self._folder = folder
        self._path: Path | None = None
        self._origin = 0.0

    @property
    def started(self) -> bool:
        return self._path is not None

    def start(self, reports: Sequence[Report]) -> None:
        """Begin a file with the whole history, in place of earlier ones, whose end a resumed run may have dropped."""
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog

        self._folder.mkdir(parents=True, exist_ok=True)
        earlier = list(self._folder.glob(f"events.out.tfevents.*{_SUFFIX}"))
        self._path = self._folder / f"events.out.tfevents.{time.time_ns()}{_SUFFIX}"
        self._origin = time.time() - (reports[-1].seconds if reports else 0)
        # A TensorBoard that is already open takes the second event for a restart, and forgets what it has read.
        version = Event(wall_time=self._origin, file_version="brain.Event:2")
        restart = Event(wall_time=self._origin, step=0, session_log=SessionLog(status=SessionLog.START))
        self._write([version.SerializeToString(), restart.SerializeToString(), *map(self._event, reports)])
        for path in earlier:
            path.write_bytes(b"")  # Not deleted, because a reader that has it open would never move on.

    def add(self, report: Report) -> None:
        self._write([self._event(report)])

    def _event(self, report: Report) -> bytes:
        from tensorboard.compat.proto.event_pb2 import Event

        event = Event(wall_time=self._origin + report.seconds, step=report.env_steps)
        for name, value in report.metrics.items():
            if value is not None:
                event.summary.value.add(tag=name, simple_value=value)
        return event.SerializeToString()

    def _write(self, events: Iterable[bytes]) -> None:
        from tensorboard.summary.writer.record_writer import RecordWriter

        assert self._path is not None
        with self._path.open("ab") as file:
            records = RecordWriter(file)
            for event in events:
                records.write(event)
