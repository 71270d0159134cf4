"""Work that the web process must not do itself, because it needs torch or users' code, and may hang or crash."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path


def run_module(
    arguments: list[str], folder: str | Path, seconds: float, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run `python -m` in `folder`, and end whatever it leaves behind. Raises `subprocess.TimeoutExpired`."""
    command = [sys.executable, "-P", "-m", *arguments]
    # Files and not pipes, which a child of the process could hold open after it has ended.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, process_group=0
        ) as process:
            try:
                process.communicate(stdin, seconds)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, stdout.read(), stderr.read())
