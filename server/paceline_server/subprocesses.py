"""Runs Python modules in processes that never outlive this one: they may hang, crash or hold users' code."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

# -P keeps the working folder, which may hold anybody's files, off the import path.
PYTHON = [sys.executable, "-P", "-m"]
_LAST_WORDS_BYTES = 2000


class Ended(NamedTuple):
    status: int
    stdout: bytes
    last_words: str
    """The end of its standard error."""


def start_guard() -> subprocess.Popen[bytes]:
    """Start the leader of a new process group, which kills it when its pipe closes. Even our `kill -9` closes that."""
    return subprocess.Popen(["sh", "-c", "trap '' HUP; read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0)


def run_module(
    arguments: list[str],
    folder: str | Path,
    seconds: float,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> Ended:
    """Run `python -m` in `folder`, and end whatever it leaves behind. Raises `subprocess.TimeoutExpired`."""
    # Files and not pipes, which a child of the process could hold open after it has ended.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        with start_guard() as guard:
            done = subprocess.run(
                [*PYTHON, *arguments],
                cwd=folder,
                env={**os.environ, **(variables or {})},
                input=stdin,
                stdout=stdout,
                stderr=stderr,
                timeout=seconds,
                process_group=guard.pid,
            )
        stdout.seek(0)
        stderr.seek(max(stderr.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES, 0))
        return Ended(done.returncode, stdout.read(), stderr.read().decode(errors="replace").strip())
