"""Sends whatever a trainer's process and its children print to the run's log.

A process of its own does the writing, so that the last words of a trainer that crashes or hangs are kept too.
"""

import contextlib
import faulthandler
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from paceline_server.experiments.run_log import READ_BYTES, RunLog

WORKER_OUTPUT_VARIABLE = "PACELINE_WORKER_OUTPUT"


def capture_output(run_folder: Path) -> None:
    # A named pipe, so that the run's workers on this machine can open it too.
    pipe = Path(tempfile.mkdtemp(prefix="paceline-output-"), "pipe")
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    writer = os.open(pipe, os.O_WRONLY)
    os.set_blocking(reader, True)
    # In a group of its own, because the trainer's is killed with it. It ends when the last writer has.
    subprocess.Popen([sys.executable, "-P", "-m", __name__, run_folder, pipe], stdin=reader, process_group=0)
    for stream, descriptor in ((sys.stdout, 1), (sys.stderr, 2)):
        stream.flush()
        os.dup2(writer, descriptor)
    os.close(reader)
    os.close(writer)
    os.environ[WORKER_OUTPUT_VARIABLE] = str(pipe)
    faulthandler.enable(2)


def _write_log(log: RunLog, pipe: Path) -> None:
    while output := os.read(0, READ_BYTES):
        with contextlib.suppress(OSError):  # On a full disk the output is lost, but the trainer must not block.
            log.append(output)
    pipe.unlink()
    pipe.parent.rmdir()


if __name__ == "__main__":
    _write_log(RunLog(Path(sys.argv[1])), Path(sys.argv[2]))
