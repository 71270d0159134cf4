"""A run's policy in a portable format, made by `paceline export` in another process and kept in the run's folder."""

import contextlib
import hashlib
import io
import shutil
import subprocess
import tempfile
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout
from rest_framework import status
from rest_framework.exceptions import APIException

from paceline.storage.checkpoint_index import CHECKPOINTS, checkpoint_names
from paceline_server.experiments.models import Conflict, Run
from paceline_server.subprocesses import run_module

TIME_LIMIT_SECONDS = 120


class ExportFailed(APIException):
    status_code = status.HTTP_422_UNPROCESSABLE_ENTITY


class Busy(APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_detail = "The server is busy with other exports. Try again in a minute."


def open_export(run: Run, kind: str, best: bool) -> io.BufferedReader:
    """Open the export of the run's newest or best policy, and make it if this is the first time."""
    folder, which = run.folder, "best" if best else "newest"
    policy = _read_policy(run, best)
    # Named for its content, because the best policy changes, and a rewound run uses a checkpoint's name again.
    file = folder / "exports" / f"{which}-{hashlib.sha256(policy).hexdigest()[:16]}.{kind}"
    with contextlib.suppress(FileNotFoundError):
        return file.open("rb")
    try:
        # One at a time: each takes a core and some hundred megabytes from the runs.
        with FileLock(settings.DATA_FOLDER.root / "export.lock", timeout=TIME_LIMIT_SECONDS):
            if not file.exists():
                _export(policy, file)
                for older in set(file.parent.glob(f"{which}-*.{kind}")) - {file}:
                    older.unlink()
            return file.open("rb")
    except Timeout:
        raise Busy from None
    except FileNotFoundError:
        raise Conflict("The run was deleted meanwhile.") from None


def _read_policy(run: Run, best: bool) -> bytes:
    folder = run.folder
    if "env" not in run.spec:
        raise Conflict("A language model is not exported: its checkpoint's files load with from_pretrained.")
    # An older one only if a training run has replaced the newest just now.
    newest_first = [folder / CHECKPOINTS / name for name in reversed(checkpoint_names(folder))]
    for source in [folder / "best"] if best else newest_first:
        with contextlib.suppress(FileNotFoundError):
            return (source / "policy.safetensors").read_bytes()
    missing = "best policy: that needs an evaluation, or 20 episodes, and a checkpoint" if best else "checkpoint yet"
    raise Conflict(f"This run has no {missing}.")


def _export(policy: bytes, file: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="paceline-export-") as scratch:
        source, made = Path(scratch, "policy.safetensors"), Path(scratch, file.name)
        source.write_bytes(policy)
        try:
            done = run_module(
                ["paceline", "export", "--trust-code", source.name, "--out", made.name], scratch, TIME_LIMIT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise ExportFailed(f"The export took more than {TIME_LIMIT_SECONDS} s.") from None
        if done.status:
            raise ExportFailed(done.last_words or f"The export ended with status {done.status}.")
        file.parent.mkdir(exist_ok=True)
        Path(shutil.move(made, file.with_suffix(".partial"))).replace(file)
