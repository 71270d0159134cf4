"""What a run keeps on disk.

run.json            the resolved spec
reports.jsonl       a report on each line
result.json         how the last attempt ended
best/               the policy with the highest score so far
checkpoints/NUMBER/ the policy, the rest of the state and, in the newest alone, the buffer
"""

import itertools
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from paceline.data.archive import load_tree, save_tree
from paceline.policy import FORMAT, Policy, read_versioned
from paceline.spec import Report, Result, Spec, SpecError, parse_spec

_POLICY, _STATE, _BUFFER = "policy.safetensors", "state.safetensors", "buffer.safetensors"
_LOCK_SECONDS = 5
"""Long enough for a trainer that was just told to end."""


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write_whole(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text + "\n", "utf-8")
    _sync(partial)
    partial.replace(path)


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._spec, self._reports = self.path / "run.json", self.path / "reports.jsonl"
        self._result, self._best = self.path / "result.json", self.path / "best"
        self._checkpoints = self.path / "checkpoints"

    def taken(self) -> bool:
        """Whether a run here would write over anything."""
        return any(p.exists() for p in (self._spec, self._reports, self._result, self._best, self._checkpoints))

    def spec(self) -> Spec | None:
        return parse_spec(json.loads(self._spec.read_bytes())) if self._spec.exists() else None

    def checkpoints(self) -> list[str]:
        """Return the names of the complete checkpoints, oldest first."""
        return sorted((path.name for path in self._checkpoints.glob("*") if path.name.isdecimal()), key=int)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._checkpoints.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", thread_local=False)
        try:
            lock.acquire(_LOCK_SECONDS)
        except Timeout:
            raise SpecError.at("out", f"another process is training in {self.path}.") from None
        try:
            yield
        finally:
            lock.release()

    def rewind(self, spec: Spec, checkpoint: str | None, seq: int) -> None:
        """Drop what came after a checkpoint and the report `seq`, or everything."""
        kept = [name for name in self.checkpoints() if checkpoint and int(name) <= int(checkpoint)]
        for path in self._checkpoints.iterdir():
            if path.name not in kept and path.stem.isdecimal():
                shutil.rmtree(path)
        with self._reports.open("a+b") as reports:
            reports.seek(0)
            reports.truncate(sum(map(len, itertools.islice(reports, seq))))
        _write_whole(self._spec, json.dumps(spec.document(), indent=2))

    def append(self, report: Report) -> None:
        with self._reports.open("a", encoding="utf-8") as reports:
            reports.write(report.model_dump_json() + "\n")

    def write_result(self, result: Result) -> None:
        _write_whole(self._result, result.model_dump_json(indent=2))

    def write_best(self, policy: Policy) -> None:
        self._best.mkdir(exist_ok=True)
        policy.save(self._best / _POLICY)

    def write_checkpoint(self, number: int, policy: Policy, state: dict[str, Any], buffer: Any) -> str:
        """Write a checkpoint, which appears whole or not at all, and return its name."""
        final = self._checkpoints / f"{number:06d}"
        partial = final.with_suffix(".partial")
        partial.mkdir()
        try:
            policy.save(partial / _POLICY)
            save_tree(partial / _STATE, {"format": FORMAT} | state)
            if buffer is not None:
                save_tree(partial / _BUFFER, buffer)
            for path in (*partial.iterdir(), partial, self._reports):
                _sync(path)
            partial.rename(final)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        _sync(self._checkpoints)
        return final.name

    def read_checkpoint(self, name: str) -> tuple[dict[str, Any], Any]:
        """Return a checkpoint's state, and its buffer if it has one."""
        folder = self._checkpoints / name
        try:
            return read_versioned(folder / _STATE), load_tree(folder / _BUFFER) if (folder / _BUFFER).exists() else None
        except (OSError, ValueError) as error:
            raise SpecError.at("resume", f"{error} To go back to an earlier checkpoint, delete {folder}.") from error

    def prune(self, keep: int) -> None:
        names = self.checkpoints()
        for name in names[:-keep]:
            # Renamed first, so that a crash leaves no half-deleted checkpoint that looks whole.
            shutil.rmtree((self._checkpoints / name).rename(self._checkpoints / f"{name}.partial"))
        for name in names[-keep:-1]:
            (self._checkpoints / name / _BUFFER).unlink(missing_ok=True)


def load_policy(path: str | os.PathLike[str], best: bool = False) -> Policy:
    """Return the policy of a run's newest checkpoint, or its best one. Nothing is unpickled, and no code is run.

    `path` may also be one checkpoint's folder, or a file that `Policy.save` wrote.
    """
    run = RunFolder(path)
    if best:
        source = run.path / "best" / _POLICY
    elif checkpoints := run.checkpoints():
        source = run.path / "checkpoints" / checkpoints[-1] / _POLICY
    else:
        source = run.path if run.path.is_file() else run.path / _POLICY
    if not source.is_file():
        missing = "best policy: that needs an evaluation, or 20 episodes" if best else "checkpoint"
        raise FileNotFoundError(f"{run.path} holds no {missing}.")
    return Policy.load(source)
