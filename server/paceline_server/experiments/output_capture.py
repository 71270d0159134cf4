"""Sends whatever a trainer's process and its children print to the run's log.

A process of its own does the writing, so that the last words of a trainer that crashes or hangs are kept too.
"""

import faulthandler
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from paceline.dispatch.processes import WORKER_OUTPUT_VARIABLE
from paceline_server.experiments import run_log
from paceline_server.subprocesses import PYTHON


def capture_output(run_folder: Path) -> None:
    # A named pipe, so that the run's workers on this machine can open it too.
    pipe = Path(tempfile.mkdtemp(prefix="paceline-output-"), "pipe")
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    writer = os.open(pipe, os.O_WRONLY)
    os.set_blocking(reader, True)
    # In a group of its own, because the trainer's is killed with it. It ends when the last writer has.
    subprocess.Popen([*PYTHON, run_log.__name__, run_folder, pipe], stdin=reader, process_group=0)
    for stream, descriptor in ((sys.stdout, 1), (sys.stderr, 2)):
        stream.flush()
        os.dup2(writer, descriptor)
    os.close(reader)
    os.close(writer)
    os.environ[WORKER_OUTPUT_VARIABLE] = str(pipe)
    faulthandler.enable(2)
