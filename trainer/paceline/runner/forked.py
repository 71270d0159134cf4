"""Writing large arrays while training goes on changing them.

A forked child sees the memory as it was at the fork, and the kernel copies only the pages that the parent then changes.
"""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable

POSSIBLE = sys.platform == "linux"


class Forked:
    """Does `write` in a child process. It must not need other threads, a GPU, or files that are open already."""

    def __init__(self, write: Callable[[], None]) -> None:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About those other threads.
            self._pid = os.fork()
        if self._pid:
            return
        status = 1
        try:
            gc.disable()  # Finalisers are the parent's to run.
            os.closerange(0, os.sysconf("SC_OPEN_MAX"))  # An orphan must not keep the run's folder locked.
            os.nice(5)
            write()
            status = 0
        finally:
            os._exit(status)

    def succeeded(self) -> bool | None:
        """Return None while it is still writing."""
        ended, status = os.waitpid(self._pid, os.WNOHANG)
        return status == 0 if ended else None

    def abandon(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
