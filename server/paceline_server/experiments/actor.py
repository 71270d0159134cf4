"""The Ray actor in which one attempt at a run trains. It knows nothing of Django: the reconciler comes and asks."""

import os
import sys
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import ray
from ray.actor import ActorHandle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from paceline.spec import parse_spec
from paceline.spec.events import Checkpoint, Event, Result, Status

# An actor that nobody asks for this long has lost its server, and gives its resources back.
LEASE_SECONDS = 120.0
NAME_PREFIX = "run-"


class Trainer:
    """Trains in a thread, and keeps each event until the reconciler says that it is stored."""

    def __init__(self, lease_seconds: float = LEASE_SECONDS, hide_gpus: bool = False) -> None:
        if hide_gpus:  # Ray leaves every GPU visible to an actor that reserved none.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        # The slow part of a start. A spare actor is past it before its run exists.
        from paceline import runner

        self._run = runner.run
        self._lease_seconds = lease_seconds
        self._interrupt = threading.Event()
        self._polled = threading.Condition()
        self._unstored: list[Event] = []
        self._stored = 0
        self._started = False

    def start(self, document: dict[str, Any], code: dict[str, bytes], out: Path, start_from: str | None) -> None:
        self._started = True
        threading.Thread(target=self._train, args=(document, code, out, start_from), daemon=True).start()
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

    def _train(self, document: dict[str, Any], code: dict[str, bytes], out: Path, start_from: str | None) -> None:
        try:
            folder = out / "code"
            for name, content in code.items():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            for event in self._run(parse_spec(document, folder), out, start_from, self._interrupt):
                self._emit(event)
        except BaseException as error:  # Such as an env that calls sys.exit.
            self._emit(Result(status=Status.FAILED, reason=f"{error!r}\n{traceback.format_exc()}"))

    def _emit(self, event: Event) -> None:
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


_RemoteTrainer = ray.remote(Trainer)


@dataclass(frozen=True)
class Attempt:
    """One epoch of one run. Its actor's name follows from these fields, so any process can find it."""

    run: int
    epoch: int
    threads: int = 1
    gpus: float = 0

    @property
    def name(self) -> str:
        return f"{NAME_PREFIX}{self.run}-epoch-{self.epoch}-cpus-{self.threads}-gpus-{self.gpus:g}"

    def create_actor(self) -> ActorHandle:
        """Start this attempt's actor, or return the one that was started ahead of it."""
        options = {"num_cpus": self.threads, "num_gpus": self.gpus, "lifetime": "detached", "get_if_exists": True}
        beside_its_folder = NodeAffinitySchedulingStrategy(own_node(), soft=False)
        actor = _RemoteTrainer.options(name=self.name, scheduling_strategy=beside_its_folder, **options)
        return cast(ActorHandle, actor.remote(hide_gpus=not self.gpus))


def own_node() -> str:
    """Return the id of the Ray node that the server is on."""
    return ray.get_runtime_context().get_node_id()


def find_actor(name: str) -> ActorHandle | None:
    try:
        return ray.get_actor(name)
    except ValueError:
        return None
