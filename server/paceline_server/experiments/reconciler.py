"""Makes Ray agree with the database. It remembers nothing that matters, so it may be killed at any moment."""

import logging
import time
from collections import Counter

import ray
from django.db import OperationalError
from django.db.models import Max
from ray.actor import ActorHandle
from ray.exceptions import ActorUnavailableError, RayError

from paceline.spec.events import Checkpoint, Event, Status
from paceline_server.experiments.actor import NAME_PREFIX, Attempt, find_actor, own_node
from paceline_server.experiments.admission import admit
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import ACTIVE, Cluster, Run
from paceline_server.experiments.tasks import launch

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.1
SURVEY_SECONDS = 5
RESEND_SECONDS = 5
# From a claim to the start of its actor. After that, the Celery worker must have died in between.
LAUNCH_SECONDS = 15
# How long a trainer gets to write a checkpoint before it is killed.
CANCEL_SECONDS = 3
SHUTDOWN_SECONDS = 30


class Watch:
    """Follows the actor of one attempt, and never blocks on it: a stuck env may hold that process's GIL for good."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.actor: ActorHandle | None = None
        self.answer: ray.ObjectRef | None = None
        self.trainer_waits = False  # To hear that its checkpoint is recorded, which the next question tells it.
        self._asked_after = 0
        self._unstarted_since: float | None = None
        self._stopping_since: float | None = None

    def ask(self, run: Run, shutting_down: bool) -> None:
        """Ask for new events, or end an attempt that will not end by itself."""
        self.trainer_waits = False
        stopping = run.cancel_requested or shutting_down
        if stopping:
            self._stopping_since = self._stopping_since or time.monotonic()
            patience = CANCEL_SECONDS if run.cancel_requested else SHUTDOWN_SECONDS
            # Before training begins there is nothing to save.
            if run.phase != "training" or time.monotonic() - self._stopping_since > patience:
                run.suspend()
                return
        self.actor = self.actor or find_actor(self.attempt.name)
        if self.actor is None:
            self._note_unstarted(run)
        elif self.answer is None:
            self.answer, self._asked_after = self.actor.poll.remote(run.events_stored, stopping), run.events_stored

    def receive(self, run: Run) -> None:
        """Act on the answer, which has arrived."""
        assert self.answer is not None
        answer, self.answer = self.answer, None
        try:
            batch = ray.get(answer)
        except ActorUnavailableError:
            return  # Ray does not know yet whether it is dead.
        except RayError as error:
            logger.warning("Lost %s: %s", self.attempt.name, error)
            run.lose(str(error))
            return
        if batch is None:
            self._note_unstarted(run)
        elif batch and run.events_stored == self._asked_after:
            self.store(run, batch)

    def store(self, run: Run, batch: list[Event]) -> None:
        try:
            self.trainer_waits = ingest(run, batch) and isinstance(batch[-1], Checkpoint)
        except OperationalError:
            raise  # The database is at fault. The trainer keeps the batch for the next reconciler.
        except Exception as error:
            # The same batch would come again and again, and stop every other run's reports.
            logger.exception("Cannot store the events of %s", self.attempt.name)
            run.finish(Status.FAILED, f"The server could not store what the run reported: {error!a}")

    def _note_unstarted(self, run: Run) -> None:
        self._unstarted_since = self._unstarted_since or time.monotonic()
        if run.events_stored or time.monotonic() - self._unstarted_since > LAUNCH_SECONDS:
            logger.warning("Lost %s: there is no such trainer", self.attempt.name)
            run.lose("Ray has no trainer for this run.")


class Reconciler:
    def __init__(self) -> None:
        self.shutting_down = False
        self._cluster = Cluster(pk=1)
        self._watches: dict[Attempt, Watch] = {}
        self._sent_at: dict[Attempt, float] = {}
        self._wanted: set[Attempt] = set()
        self._next_survey = 0.0

    def run(self) -> None:
        """Tick until `shutting_down` is set and every run is back in the queue."""
        while True:
            began, last = time.monotonic(), self.shutting_down
            self.tick()
            if last and not self._watches:
                return
            if not any(watch.trainer_waits for watch in self._watches.values()):
                time.sleep(max(0, began + TICK_SECONDS - time.monotonic()))

    def tick(self) -> None:
        survey = time.monotonic() >= self._next_survey
        if survey:
            self._measure_cluster()
            self._next_survey = time.monotonic() + SURVEY_SECONDS
        active = list(Run.objects.filter(status__in=ACTIVE).defer("spec", "metrics"))
        running = {_attempt(run, run.epoch): run for run in active if run.status == Status.RUNNING}
        admitted = [] if self.shutting_down else [_attempt(run, run.epoch + 1) for run in admit(active, self._cluster)]
        wanted = {*running, *admitted}
        if survey or wanted != self._wanted:
            self._tidy_actors(wanted, idle=not active and not self.shutting_down)
            self._wanted = wanted
        self._launch(admitted)
        self._collect(running)

    def _measure_cluster(self) -> None:
        nodes = {node["NodeID"]: Counter(node["Resources"]) for node in ray.nodes() if node["Alive"]}
        total = sum(nodes.values(), Counter())
        remote = total - nodes.get(own_node(), Counter())
        self._cluster = Cluster(
            pk=1, cpus=total["CPU"], gpus=total["GPU"], remote_cpus=remote["CPU"], remote_gpus=remote["GPU"]
        )
        self._cluster.save()

    def _tidy_actors(self, wanted: set[Attempt], idle: bool) -> None:
        """Kill the actors of attempts that are over. With nothing else to do, start the next run's actor ahead of it.

        Only attempts that were admitted here can be claimed, so no actor can appear that `wanted` should have held.
        """
        names = {attempt.name for attempt in wanted}
        if idle:
            spare = Attempt(run=(Run.objects.aggregate(last=Max("pk"))["last"] or 0) + 1, epoch=1)
            spare.create_actor()
            names.add(spare.name)
        for name in set(ray.util.list_named_actors()) - names:
            if name.startswith(NAME_PREFIX) and (actor := find_actor(name)):
                ray.kill(actor)

    def _launch(self, admitted: list[Attempt]) -> None:
        self._sent_at = {attempt: at for attempt, at in self._sent_at.items() if attempt in admitted}
        for attempt in admitted:
            # A message may be lost, so it is sent until the database shows a claim.
            if attempt not in self._sent_at or time.monotonic() - self._sent_at[attempt] > RESEND_SECONDS:
                launch.delay(attempt.run, attempt.epoch - 1)
                self._sent_at[attempt] = time.monotonic()

    def _collect(self, running: dict[Attempt, Run]) -> None:
        self._watches = {attempt: self._watches.get(attempt) or Watch(attempt) for attempt in running}
        for attempt, watch in self._watches.items():
            watch.ask(running[attempt], self.shutting_down)
        if asked := {watch.answer: watch for watch in self._watches.values() if watch.answer is not None}:
            arrived, _ = ray.wait(list(asked), num_returns=len(asked), timeout=TICK_SECONDS)
            for answer in arrived:
                asked[answer].receive(running[asked[answer].attempt])


def _attempt(run: Run, epoch: int) -> Attempt:
    return Attempt(run.pk, epoch, run.threads, run.own_gpus)
