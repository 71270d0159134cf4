"""One run on a server."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from paceline.client.connection import Connection, Json, patiently
from paceline.client.errors import ServerError

if TYPE_CHECKING:
    from pandas import DataFrame

    from paceline.policy import Policy
    from paceline.spec import Report

Destination = str | os.PathLike[str]
_ACTIVE = ("queued", "running")
_COUNTERS = ["seq", "iteration", "env_steps", "updates", "seconds"]
_ONLY_FOR_RESUMING = ("state.safetensors", "buffer.safetensors")


@contextmanager
def spec_errors() -> Iterator[None]:
    """Raise the server's refusal of some settings as the `SpecError` that a local run would."""
    try:
        yield
    except ServerError as error:
        if not error.problems:
            raise
        from paceline.spec import Problem, SpecError

        raise SpecError(*(Problem(problem["path"], problem["message"]) for problem in error.problems)) from None


class Run:
    """The fields of the REST API's run are its attributes, such as `status`, as they were at the last call."""

    def __init__(self, connection: Connection, fields: Json) -> None:
        self._connection, self.fields = connection, fields
        self._route = f"runs/{fields['id']}/"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "fields":
            raise AttributeError(name)
        if name not in self.fields and "spec" not in self.fields:  # A list gives only some of the fields.
            self.refresh()
        if name not in self.fields:
            raise AttributeError(f"A run has no {name!r}.")
        return self.fields[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.fields]

    def __repr__(self) -> str:
        return f"<Run {self.id} {self.name!r}: {self.status}, {self.env_steps:,} steps>"

    @property
    def url(self) -> str:
        """Its page in the dashboard."""
        return f"{self._connection.url}/runs/{self.id}"

    @property
    def active(self) -> bool:
        """Whether it is queued or running."""
        return self.status in _ACTIVE

    def refresh(self) -> Self:
        try:
            self.fields = self._connection.call("GET", self._route)
        except ServerError as error:
            if error.status == 404:
                raise ServerError(f"There is no run {self.id} on {self._connection.url}.", error.status) from None
            raise
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Return once the run has ended or paused, whatever its `status`. Raises `TimeoutError`."""
        if self.refresh().active:
            for _ in self.messages(self.seq, timeout):
                pass
        return self

    def stream(
        self, after: int = 0, timeout: float | None = None, on_rewind: Callable[[int], object] | None = None
    ) -> Iterator["Report"]:
        """Yield each report after `after` once and in order, until the run ends or pauses, across lost connections.

        A run that loses its trainer goes back to a checkpoint. `on_rewind` is then given the last `seq` that still
        holds, and the reports go on from there.
        """
        from paceline.spec import Report

        for message in self.messages(after, timeout):
            if message["type"] == "reports":
                yield from map(Report.model_validate, message["reports"])
            elif message["type"] == "rewind" and on_rewind:
                on_rewind(message["after"])

    def messages(self, after: int = 0, timeout: float | None = None) -> Iterator[Json]:
        """Yield the socket's own messages, of which `stream` gives the reports."""
        from paceline.client.stream import follow

        with closing(follow(self._connection, self.id, after, self.epoch, timeout)) as messages:
            for message in messages:
                if message["type"] == "status":
                    self.fields = message["run"]
                yield message
                if message["type"] == "status" and not self.active:
                    # Just after a resume, the socket may still tell of the end before it.
                    told = self.epoch
                    if not patiently(self.refresh).active and self.epoch == told:
                        return

    def reports(self) -> list[Json]:
        """Return every report so far."""
        while True:
            epoch = self.refresh().epoch
            reports = list(self._connection.rows(f"{self._route}reports/"))
            if self.refresh().epoch == epoch:  # Or else a rewind may have come between two pages.
                return reports

    def history(self, keys: Sequence[str] | str | None = None) -> "DataFrame":
        """Return a row for each report so far, with its counters and each metric, or those in `keys`. Gaps are NaN."""
        import pandas

        reports = self.reports()
        metrics = pandas.DataFrame([report["metrics"] for report in reports], dtype=float)
        if keys is not None:
            wanted = [keys] if isinstance(keys, str) else list(keys)
            if reports and (unknown := [key for key in wanted if key not in metrics]):
                raise KeyError(f"Run {self.id} has not reported {', '.join(unknown)}. It has {', '.join(metrics)}.")
            metrics = metrics.reindex(columns=wanted)
        return pandas.concat([pandas.DataFrame(reports, columns=_COUNTERS), metrics], axis=1).set_index("seq")

    def write_tensorboard(self, folder: Destination, follow: bool = False) -> Path:
        """Write the reports so far as an event file, in place of an earlier one. `follow` goes on to the run's end."""
        from paceline.spec import Report
        from paceline.storage.event_files import EventFile

        file = EventFile(root := Path(folder).expanduser())
        file.start(reports := [Report.model_validate(report) for report in self.reports()])

        def rewind(seq: int) -> None:
            reports[:] = [report for report in reports if report.seq <= seq]
            file.start(reports)

        for report in self.stream(reports[-1].seq if reports else 0, on_rewind=rewind) if follow else ():
            reports.append(report)
            file.add(report)
        return root

    def diagnoses(self) -> list[Json]:
        """Return what looks wrong with the run, each with its evidence and advice."""
        return list(self._connection.rows(f"{self._route}diagnoses/"))

    def checkpoints(self) -> list[Json]:
        return list(self._connection.rows(f"{self._route}checkpoints/"))

    def logs(self, after: int = 0) -> tuple[str, int]:
        """Return what the run has printed since an offset, and the offset to go on from."""
        pieces = []
        while (page := self._connection.call("GET", f"{self._route}logs/", params={"after": after}))["text"]:
            pieces.append(page["text"])
            after = page["offset"]
        return "".join(pieces), after

    def pause(self) -> Self:
        """Ask for a checkpoint and a pause. `wait` returns once it has happened."""
        return self._change("POST", "pause/")

    def resume(self, stop: Mapping[str, Any] | None = None) -> Self:
        """Queue the run again from its checkpoint. A later `stop` extends a finished run."""
        return self._change("POST", "resume/", json={"stop": dict(stop)} if stop else {})

    def cancel(self) -> Self:
        return self._change("POST", "cancel/")

    def update(self, **changes: Any) -> Self:
        """Set the run's name, tags, notes or priority."""
        return self._change("PATCH", "", json=changes)

    def fork(self, changes: Mapping[str, Any] | None = None, checkpoint: str | None = None) -> "Run":
        """Queue a new run from a checkpoint, by default the newest, with values set at dotted keys."""
        body = {"changes": dict(changes or {})} | ({"checkpoint": checkpoint} if checkpoint else {})
        with spec_errors():
            experiment = self._connection.call("POST", f"{self._route}fork/", json=body)
        return Run(self._connection, experiment["runs"][0])

    def delete(self) -> None:
        """Delete the run with its reports and files, for good."""
        self._connection.call("DELETE", self._route)

    def export(self, path: Destination, best: bool = False) -> Path:
        """Have the server export the policy in the format that the suffix names, `.onnx` or `.pt2`, and save it."""
        file = Path(path).expanduser()
        self._connection.download(f"{self._route}export/{quote(file.suffix[1:].lower() or '-')}/", file, best=best)
        return file

    def download(self, folder: Destination, best: bool = False) -> Path:
        """Save the newest or best policy with the run's code, for `load_policy`. A language model is in `model/`."""
        paths = [PurePosixPath(file["path"]) for file in self._connection.rows(f"{self._route}files/")]
        newest = max((checkpoint["name"] for checkpoint in self.checkpoints()), key=int, default="")
        source = PurePosixPath("best" if best else f"checkpoints/{newest}")
        wanted = {path: path.relative_to(source) for path in paths if (best or newest) and path.is_relative_to(source)}
        if not wanted:
            raise ServerError(f"Run {self.id} has no {'best policy' if best else 'checkpoint'} yet.")
        wanted |= {path: path for path in paths if path.match("code/*.py") and len(path.parts) == 2}
        root = Path(folder).expanduser()
        for path, name in wanted.items():
            if name.name not in _ONLY_FOR_RESUMING and ".." not in name.parts:
                self._connection.download(f"{self._route}files/{quote(str(path))}", root / name)
        return root

    def policy(self, best: bool = False, trust_code: bool = False) -> "Policy":
        """Return the newest or best policy. If it comes with another account's code, this needs `trust_code`."""
        from paceline.policy import TRUST
        from paceline.spec import parse_spec
        from paceline.storage.run_folder import load_policy

        if "env" not in self.spec:
            raise ServerError(f"Run {self.id} trains a language model. Download it, and load it with from_pretrained.")
        foreign = not trust_code and self.owner != self._connection.call("GET", "account/")["username"]
        if foreign and (self.spec["code"] or parse_spec(self.spec).runs_user_code):
            raise ServerError(f"Run {self.id} names {self.owner}'s code, which would run on this machine. {TRUST}")
        folder = tempfile.mkdtemp(prefix="paceline-policy-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)  # The policy's `make_env` reads the code there.
        return load_policy(self.download(folder, best), trust_code=not foreign)

    def _change(self, method: str, action: str, **options: Any) -> Self:
        with spec_errors():
            self.fields = self._connection.call(method, self._route + action, **options)
        return self
