"""Keeps the server's four processes alive, and leaves none behind."""

import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from paceline_server.data_folder import DataFolder
from paceline_server.operations import processes
from paceline_server.subprocesses import PYTHON, start_guard

# Long enough for the reconciler to have every run checkpointed.
STOP_SECONDS = 40
CRASH_LIMIT, CRASH_WINDOW_SECONDS = 5, 60
BACK_OFF_SECONDS = 5


class KeepsCrashing(Exception):
    pass


class Child:
    """A Python module that runs in a process group of its own, so that a Ctrl-C reaches only the supervisor."""

    def __init__(self, name: str, arguments: list[str], logs: Path) -> None:
        self.name = name
        self.arguments = arguments
        self.log = logs / f"{name}.log"
        self.crashes: deque[float] = deque(maxlen=CRASH_LIMIT)

    def start(self) -> None:
        self.guard = start_guard()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*PYTHON, *self.arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                process_group=self.guard.pid,
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def stop(self, request: signal.Signals = signal.SIGKILL, hurry: Callable[[], bool] = lambda: False) -> None:
        """Send `request` and wait, then kill whatever is left of the process and its group."""
        self.process.send_signal(request)
        deadline = time.monotonic() + STOP_SECONDS
        while self.alive and time.monotonic() < deadline and not hurry():
            time.sleep(0.05)
        self.guard.communicate()
        self.process.kill()  # In case somebody killed the guard.
        self.process.wait()

    def keeps_crashing(self) -> bool:
        """Count its death, unless somebody else killed it, and return whether that is one too many."""
        if self.process.returncode == -signal.SIGKILL:
            return False
        self.crashes.append(time.monotonic())
        return len(self.crashes) == CRASH_LIMIT and self.crashes[-1] - self.crashes[0] < CRASH_WINDOW_SECONDS


class Supervisor:
    """A context manager: entering starts the processes, and leaving stops them."""

    def __init__(self, folder: DataFolder, host: str, port: int, announce: Callable[[str], None]) -> None:
        self.announce = announce
        self.signals_received = 0
        self.head = Child("ray", processes.ray_arguments(folder), folder.logs)
        self.web = Child("web", processes.web_arguments(host, port), folder.logs)
        self.worker = Child("worker", processes.worker_arguments(), folder.logs)
        self.reconciler = Child("reconciler", processes.reconciler_arguments(), folder.logs)
        self.children = [self.head, self.web, self.worker, self.reconciler]

    def __enter__(self) -> "Supervisor":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
                signal.signal(number, self._note_signal)
        for child in self.children:
            child.start()
        return self

    def __exit__(self, *exception: object) -> None:
        def hurry() -> bool:
            return self.signals_received > 1

        self.worker.stop()
        self.reconciler.stop(signal.SIGINT, hurry)  # It has every run checkpoint before it exits.
        self.web.stop(signal.SIGTERM, hurry)
        self.head.stop(signal.SIGTERM, hurry)

    def supervise(self, until: Callable[[], bool] | None = None) -> bool:
        """Restart what dies. Return True once `until` holds, or False once a signal has asked to stop.

        A process that keeps crashing before `until` holds raises `KeepsCrashing`. Later there are runs to keep alive.
        """
        while not self.signals_received:
            if until and until():
                return True
            for child in self.children:  # The head first, because the worker and the reconciler exit when it has.
                if child.alive:
                    continue
                if child.keeps_crashing():
                    if until:
                        raise KeepsCrashing(f"The {child.name} process keeps stopping. Its log is {child.log}")
                    time.sleep(BACK_OFF_SECONDS)
                self._restart(child)
            time.sleep(0.2)
        return False

    def _restart(self, crashed: Child) -> None:
        self.announce(f"The {crashed.name} process stopped, and is starting again. Its log is {crashed.log}")
        # Ray's clients cannot move to a new head, and would take a minute to notice that theirs is gone.
        affected = [self.head, self.worker, self.reconciler] if crashed is self.head else [crashed]
        for child in affected:
            child.stop()
        for child in affected:
            child.start()

    def _note_signal(self, *signal_and_frame: object) -> None:
        self.signals_received += 1
