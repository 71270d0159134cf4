"""What a run keeps on disk.

run.json            the resolved spec
environment.json    the versions and hardware of the last attempt
reports.jsonl       a report on each line
samples.jsonl       for a language model, some of its groups on each line
result.json         how the last attempt ended
best/               the policy with the highest score so far
checkpoints/NUMBER/ the policy, the rest of the state and, in the newest alone, the buffer
snapshots/          a few policies from across the run, and their videos
model               for a language model, a link to the newest checkpoint's; each of its files has a link here too
"""

import itertools
import json
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from paceline.data.archive import load_tree, save_tree
from paceline.policy import FORMAT, Policy, read_versioned
from paceline.spec import AnySpec, Report, Result, SpecError, Status, parse_spec
from paceline.spec.events import Checkpoint, Samples
from paceline.spec.sweeps import Rung, reaches
from paceline.storage.checkpoint_index import BUFFER, CHECKPOINTS, LABEL, REPORTS, SAMPLES, checkpoint_names

POLICY, MODEL = "policy.safetensors", "model"
_STATE = "state.safetensors"
_LOCK_SECONDS = 5
"""Long enough for a trainer that was just told to end."""


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _synced(folder: Path) -> list[Path]:
    """Flush a folder to the disk, and return its files."""
    paths = [*folder.rglob("*"), folder]
    for path in paths:
        _sync(path)
    return [path for path in paths if path.is_file()]


@contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _delete_without_waiting(path: Path) -> None:
    """Freeing gigabytes takes seconds, and it is done by whoever closes the file last."""
    with suppress(FileNotFoundError):
        file = path.open("rb")
        path.unlink()
        threading.Thread(target=file.close).start()


def _write_whole(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text + "\n", "utf-8")
    _sync(partial)
    partial.replace(path)


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._spec, self._reports = self.path / "run.json", self.path / REPORTS
        self._result, self._best = self.path / "result.json", self.path / "best"
        self._checkpoints, self._samples = self.path / CHECKPOINTS, self.path / SAMPLES
        self._environment = self.path / "environment.json"
        self._lock = FileLock(self.path / ".lock", thread_local=False)

    def taken(self) -> bool:
        """Whether a run here would write over anything."""
        return any(
            p.exists() for p in (self._spec, self._reports, self._result, self._best, self._checkpoints, self._samples)
        )

    def spec(self) -> AnySpec | None:
        try:
            return parse_spec(json.loads(self._spec.read_bytes())) if self._spec.exists() else None
        except ValueError as error:
            raise SpecError.at("out", f"{self._spec} is not a run's resolved spec. {error}") from None

    def checkpoints(self) -> list[str]:
        return checkpoint_names(self.path)

    def environment(self) -> dict[str, Any]:
        return json.loads(self._environment.read_bytes()) if self._environment.exists() else {}

    def result(self) -> Result:
        """Return how the last attempt ended. One that was killed left nothing, and counts as paused."""
        return (
            Result.model_validate_json(self._result.read_bytes())
            if self._result.exists()
            else Result(status=Status.PAUSED)
        )

    def has_best(self) -> bool:
        return self._best.exists()

    def reports(self) -> Iterator[Report]:
        """Yield the reports so far, but for one that is only half written."""
        with suppress(FileNotFoundError, NotADirectoryError), self._reports.open("rb") as lines:
            yield from (Report.model_validate_json(line) for line in lines if line.endswith(b"\n"))

    def last_value(self, metric: str, rung: Rung) -> float | None:
        """Return a metric's last number, up to the report with which the run reached `rung`."""
        value = None
        for report in self.reports():
            if (number := report.metrics.get(metric)) is not None:
                value = number
            if reaches(report.env_steps, report.iteration, rung):
                break
        return value

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other processes. This may be nested."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(_LOCK_SECONDS)
        except Timeout:
            raise SpecError.at("out", f"another process is training in {self.path}.") from None
        try:
            yield
        finally:
            self._lock.release()

    def rewind(self, spec: AnySpec, checkpoint: str | None, seq: int) -> None:
        """Drop what came after a checkpoint and the report `seq`, or everything."""
        self._checkpoints.mkdir(exist_ok=True)
        kept = [name for name in self.checkpoints() if checkpoint and int(name) <= int(checkpoint)]
        for path in self._checkpoints.iterdir():
            if path.name not in kept and path.stem.isdecimal():
                shutil.rmtree(path)
        self._reports.touch()
        for path in filter(Path.exists, (self._reports, self._samples)):
            with path.open("r+b") as lines:
                lines.truncate(sum(map(len, itertools.islice(lines, seq))))
        _write_whole(self._spec, json.dumps(spec.document(), indent=2))

    def append(self, event: Report | Samples) -> None:
        with (self._reports if isinstance(event, Report) else self._samples).open("a", encoding="utf-8") as lines:
            lines.write(event.model_dump_json() + "\n")

    def write_environment(self, environment: dict[str, Any]) -> None:
        _write_whole(self._environment, json.dumps(environment, indent=2))

    def write_result(self, result: Result) -> None:
        _write_whole(self._result, result.model_dump_json(indent=2))

    def write_best(self, snapshot: Callable[[Path], None]) -> None:
        with _staged(self.path / "best.partial") as partial:
            snapshot(partial)
            for path in _synced(partial):
                (target := self._best / path.relative_to(partial)).parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)

    def stage_checkpoint(self, label: Checkpoint, snapshot: Callable[[Path], None], state: dict[str, Any]) -> None:
        """Write all of a checkpoint but its buffer. It does not count until it is committed."""
        (partial := self._stage(label)).mkdir(exist_ok=True)
        snapshot(partial)
        save_tree(partial / _STATE, {"format": FORMAT} | state)
        (partial / LABEL).write_text(label.model_dump_json())

    def stage_buffer(self, label: Checkpoint, bulk: Any) -> None:
        save_tree(self._stage(label) / BUFFER, bulk)
        _sync(self._stage(label) / BUFFER)

    def discard_checkpoint(self, label: Checkpoint) -> None:
        shutil.rmtree(self._stage(label), ignore_errors=True)

    def _stage(self, label: Checkpoint) -> Path:
        return self._checkpoints / f"{label.name}.partial"

    def commit_checkpoint(self, label: Checkpoint) -> None:
        """Make a staged checkpoint appear, whole or not at all."""
        _synced(self._stage(label))
        _sync(self._reports)
        final = self._stage(label).rename(self._checkpoints / label.name)
        _sync(self._checkpoints)
        if (final / MODEL).is_dir():
            self._link_model(final / MODEL)

    def _link_model(self, model: Path) -> None:
        """Make the run's folder itself one that `from_pretrained` loads. No file of the user's is replaced."""
        links = {MODEL: model.relative_to(self.path)} | {file.name: Path(MODEL, file.name) for file in model.iterdir()}
        for name, target in links.items():
            if (link := self.path / name).is_symlink() or not link.exists():
                link.unlink(missing_ok=True)
                link.symlink_to(target)

    def read_checkpoint(self, name: str) -> tuple[dict[str, Any], Any]:
        """Return a checkpoint's state, and its buffer if it has one."""
        folder = self._checkpoints / name
        try:
            return read_versioned(folder / _STATE), load_tree(folder / BUFFER) if (folder / BUFFER).exists() else None
        except (OSError, ValueError) as error:
            # Of a language model, only this checkpoint could have been resumed, and its model may well be whole.
            way_out = (
                f"To go on from its weights, start a new run with model: {folder / MODEL}"
                if (folder / MODEL).is_dir()
                else f"To go back to an earlier checkpoint, delete {folder}"
            )
            raise SpecError.at("resume", f"{error}. {way_out}.") from error

    def prune(self, keep: int) -> None:
        names = self.checkpoints()
        for name in names[:-1]:
            _delete_without_waiting(self._checkpoints / name / BUFFER)
        for name in names[:-keep]:
            # Renamed first, so that a crash leaves no half-deleted checkpoint that looks whole.
            shutil.rmtree((self._checkpoints / name).rename(self._checkpoints / f"{name}.partial"))


def load_policy(path: str | os.PathLike[str], best: bool = False, trust_code: bool = False) -> Policy:
    """Return the policy of a run's newest checkpoint, or its best one. Nothing is unpickled.

    A user's own network is code, and loads only with `trust_code`. `path` may also be one checkpoint's folder,
    or a file that `Policy.save` wrote.
    """
    run = RunFolder(path)
    if best:
        source = run.path / "best" / POLICY
    elif checkpoints := run.checkpoints():
        source = run.path / CHECKPOINTS / checkpoints[-1] / POLICY
    else:
        source = run.path if run.path.is_file() else run.path / POLICY
    if (source.parent / MODEL).is_dir():
        raise ValueError(f"{run.path} holds a language model. Load {source.parent / MODEL} with from_pretrained.")
    if not source.is_file():
        missing = "best policy: that needs an evaluation, or 20 episodes" if best else "checkpoint"
        raise FileNotFoundError(f"{run.path} holds no {missing}.")
    return Policy.load(source, trust_code)
