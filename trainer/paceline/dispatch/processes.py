"""Two ways to leave no process behind."""

import contextlib
import functools
import os
import subprocess
import time

import psutil


@functools.cache
def end_children_with_this_process() -> subprocess.Popen[bytes]:
    """Lead a process group, and start a guard that kills the group when this process ends, even by `kill -9`.

    Ray's own clean-up misses forked children: they keep the worker's socket open, so Ray thinks that it is alive.
    """
    if os.getpgrp() != os.getpid():
        os.setpgrp()
    guard = subprocess.Popen(["sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, bufsize=0)
    # The guard waits for its pipe to close, which a fork must not delay.
    assert guard.stdin
    os.register_at_fork(after_in_child=guard.stdin.close)
    return guard


WORKER_OUTPUT_VARIABLE = "PACELINE_WORKER_OUTPUT"
"""Set in a group's owner, it names a pipe that receives what the workers print."""


def print_to(pipe: str) -> None:
    """Send this process's output into a named pipe. On another machine there is no such pipe, and nothing changes."""
    with contextlib.suppress(OSError):
        descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)  # Fails at once if nobody reads.
        os.set_blocking(descriptor, True)
        for stream in (1, 2):
            os.dup2(descriptor, stream)
        os.close(descriptor)


def end_session(leader: int) -> None:
    """Kill the session of the process `leader` and its members' descendants, except the caller, and wait for that.

    A process group would not do, because Ray gives each worker its own.
    """
    while members := _session(leader):
        for process in members:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def _session(leader: int) -> set[psutil.Process]:
    members = set()
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getsid(pid) == leader and pid != os.getpid():
                process = psutil.Process(pid)
                if process not in members and process.status() != psutil.STATUS_ZOMBIE:
                    members |= {process, *process.children(recursive=True)}
    return members
