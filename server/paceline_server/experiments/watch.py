"""Follows the actor of one attempt, and never blocks on it: a stuck env may hold that process's GIL for good."""

import logging
import time

import ray
from django.db import InterfaceError, OperationalError
from ray.actor import ActorHandle
from ray.exceptions import ActorUnavailableError, RayError

from paceline.spec.events import Checkpoint, Event, Phase, Result, Status
from paceline.storage.run_folder import RunFolder
from paceline_server.experiments.actor import find_actor, is_of_this_node
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Run

logger = logging.getLogger(__name__)

DATABASE_FAULTS = (OperationalError, InterfaceError)
# From a claim to the start of its actor. After that, the Celery worker must have died in between.
LAUNCH_SECONDS = 15
# How long a trainer gets to write a checkpoint before it is killed.
PATIENCE_SECONDS = {"cancel": 3, "shutdown": 30, "pause": 120}


class Watch:
    def __init__(self) -> None:
        self.answer: ray.ObjectRef | None = None
        self.trainer_waits = False  # To hear that its checkpoint is recorded, which the next question tells it.
        self._actor: ActorHandle | None = None
        self._asked_after = 0
        self._unstarted_since: float | None = None
        self._deadlines: dict[str, float] = {}

    def ask(self, run: Run, shutting_down: bool) -> None:
        """Ask for new events, or end an attempt that will not end by itself."""
        self.trainer_waits, now = False, time.monotonic()
        self._actor = self._actor or find_actor(run.actor)
        wishes = {"cancel": run.cancel_requested, "shutdown": shutting_down, "pause": run.pause_requested}
        self._deadlines = {
            wish: self._deadlines.get(wish, now + PATIENCE_SECONDS[wish]) for wish, made in wishes.items() if made
        }
        # Before training begins there is nothing to save.
        if self._deadlines and (run.phase != "training" or now > min(self._deadlines.values())):
            if self._actor:
                ray.kill(self._actor)  # First, because once the run has stopped, its folder may be deleted.
            run.suspend()
        elif self._actor is None:
            self._note_unstarted(run)
        elif self.answer is None:
            self._asked_after = run.events_stored
            self.answer = self._actor.poll.remote(run.events_stored, bool(self._deadlines))

    def receive(self, run: Run) -> None:
        """Act on the answer, which has arrived."""
        assert self.answer is not None
        answer, self.answer = self.answer, None
        try:
            batch = ray.get(answer)
        except ActorUnavailableError:
            return  # Ray does not know yet whether it is dead.
        except RayError as error:
            logger.warning("Lost the trainer of run %s: %s", run.pk, error)
            run.lose(str(error))
            return
        if batch is None:
            self._note_unstarted(run)
        elif batch and run.events_stored == self._asked_after:
            self.store(run, batch)

    def store(self, run: Run, batch: list[Event]) -> None:
        try:
            if any(isinstance(event, Result) or event == Phase(name="training") for event in batch):
                run.change({}, environment=RunFolder(run.folder).environment())
            self.trainer_waits = ingest(run, batch) and isinstance(batch[-1], Checkpoint)
        except DATABASE_FAULTS:
            raise  # The trainer keeps the batch for the next try.
        except Exception as error:
            # The same batch would come again and again, and stop every other run's reports.
            logger.exception("Cannot store the events of run %s", run.pk)
            run.finish(Status.FAILED, f"The server could not store what the run reported: {error!a}")

    def _note_unstarted(self, run: Run) -> None:
        self._unstarted_since = self._unstarted_since or time.monotonic()
        ray_was_replaced = not is_of_this_node(run.actor)
        if ray_was_replaced or run.events_stored or time.monotonic() - self._unstarted_since > LAUNCH_SECONDS:
            logger.warning("Lost the trainer of run %s: Ray has no such actor", run.pk)
            run.lose("Ray has no trainer for this run.", its_own_fault=bool(run.events_stored) and not ray_was_replaced)
