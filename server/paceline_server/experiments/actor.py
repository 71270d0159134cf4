"""The Ray actor in which one attempt at a run trains. It knows nothing of Django: the reconciler comes and asks."""

import os
import secrets
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import ray
from ray.actor import ActorHandle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from paceline.dispatch.processes import end_children_with_this_process
from paceline.spec import parse_spec
from paceline.spec.events import Checkpoint, Event, Notice, Phase, Result, Status
from paceline.spec.sweeps import Rung
from paceline_server.experiments.output_capture import capture_output

# An actor that nobody asks for this long has lost its server, and gives its resources back.
LEASE_SECONDS = 120.0
NAME_PREFIX = "trainer-"


class Assignment(NamedTuple):
    document: dict[str, Any]
    code: dict[str, bytes]
    out: Path
    start_from: str | None = None
    pause_at: Rung | None = None


class Trainer:
    """Trains in a thread, and keeps each event until the reconciler says that it is stored."""

    def __init__(self, lease_seconds: float = LEASE_SECONDS) -> None:
        # The slow part of a start. A spare actor is past it before its run exists.
        from paceline import runner

        self._run = runner.run
        self._lease_seconds = lease_seconds
        self._interrupt = threading.Event()
        self._polled = threading.Condition()
        self._unstored: list[Event] = []
        self._stored = 0
        self._started = False

    def start(self, assignment: Assignment) -> None:
        self._started = True
        threading.Thread(target=self._train, args=assignment, daemon=True).start()
        threading.Thread(target=self._keep_lease, daemon=True).start()

    def poll(self, stored: int, interrupt: bool) -> list[Event] | None:
        """Forget the first `stored` events and return the rest, or None if nobody has called `start`."""
        if interrupt:
            self._interrupt.set()
        with self._polled:
            if stored > self._stored:
                del self._unstored[: stored - self._stored]
                self._stored = stored
            self._polled.notify_all()
            return list(self._unstored) if self._started else None

    def _train(
        self, document: dict[str, Any], code: dict[str, bytes], out: Path, start_from: str | None, pause_at: Rung | None
    ) -> None:
        from paceline.runner.failures import explain

        try:
            folder = out / "code"
            for name, content in code.items():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            for event in self._run(parse_spec(document, folder), out, start_from, self._interrupt, pause_at=pause_at):
                self._emit(event)
        except BaseException as error:  # Such as an env that calls sys.exit.
            self._emit(Result(status=Status.FAILED, reason=explain(error, None)))

    def _emit(self, event: Event) -> None:
        if line := _log_line(event):
            print(time.strftime("[paceline %Y-%m-%d %H:%M:%S UTC]", time.gmtime()), line, file=sys.stderr, flush=True)
        with self._polled:
            self._unstored.append(event)
            if isinstance(event, Checkpoint):
                # The runner goes on to delete older checkpoints, and the database still names one of those.
                self._polled.wait_for(lambda: not self._unstored)

    def _keep_lease(self) -> None:
        with self._polled:
            while self._polled.wait(self._lease_seconds):
                pass
        print(f"Nobody has polled this trainer for {self._lease_seconds:g} s, so it exits.", file=sys.stderr)
        os._exit(1)


def _log_line(event: Event) -> str | None:
    match event:
        case Phase():
            return event.name
        case Notice():
            return event.message
        case Checkpoint():
            return f"checkpoint {event.name} at step {event.env_steps:,}"
        case Result():
            return f"{event.status}: {event.reason}" if event.reason else event.status
    return None


class TrainerProcess(Trainer):
    """A trainer that has its process to itself."""

    def __init__(self, hide_gpus: bool) -> None:
        if hide_gpus:  # Ray leaves every GPU visible to an actor that reserved none.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        end_children_with_this_process()
        super().__init__()

    def warm_up(self) -> None:
        """Have a spare load the compiled kernels of prioritised replay, which takes longer than many a first report."""
        from paceline.data import ColumnBuffer
        from paceline.data.middleware import PriorityExperienceReplay

        buffer = ColumnBuffer(size=1)
        buffer.use(PriorityExperienceReplay())
        buffer.extend({"row": np.zeros(1)})
        buffer.sample(1, replace=True)

    def start(self, assignment: Assignment) -> None:
        with suppress(OSError):  # A full disk, which the run will report better than this could.
            capture_output(assignment.out)
        super().start(assignment)


_RemoteTrainer = ray.remote(TrainerProcess)


def new_name() -> str:
    return f"{_names_here()}{secrets.token_hex(8)}"


def is_of_this_node(name: str) -> bool:
    """Whether the name was made since Ray last started here."""
    return name.startswith(_names_here())


def _names_here() -> str:
    return f"{NAME_PREFIX}{own_node()[:16]}-"


def create_actor(name: str, threads: int = 1, gpus: float = 0) -> ActorHandle:
    """Start an attempt's actor, or return the one that was started ahead of it."""
    options = {"num_cpus": threads, "num_gpus": gpus, "lifetime": "detached", "get_if_exists": True}
    beside_its_folder = NodeAffinitySchedulingStrategy(own_node(), soft=False)
    actor = _RemoteTrainer.options(name=name, scheduling_strategy=beside_its_folder, **options)
    return cast(ActorHandle, actor.remote(hide_gpus=not gpus))


def own_node() -> str:
    """Return the id of the Ray node that the server is on."""
    return ray.get_runtime_context().get_node_id()


def find_actor(name: str) -> ActorHandle | None:
    try:
        return ray.get_actor(name)
    except ValueError:
        return None
