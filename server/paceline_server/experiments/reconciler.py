"""Makes Ray agree with the database. It remembers nothing that matters, so it may be killed at any moment."""

import logging
import time
from collections import Counter

import ray
from django.db import connection
from django.db.models import Count, Max, Sum

from paceline.spec.events import Status
from paceline_server.experiments import halving
from paceline_server.experiments.actor import NAME_PREFIX, create_actor, find_actor, is_of_this_node, new_name, own_node
from paceline_server.experiments.admission import admit
from paceline_server.experiments.disk_reserve import has_room, top_up_reserve
from paceline_server.experiments.models import ACTIVE, Cluster, Run
from paceline_server.experiments.tasks import launch
from paceline_server.experiments.watch import DATABASE_FAULTS, Watch

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.05
SURVEY_SECONDS = 5
RESEND_SECONDS = 5
RETRY_SECONDS = 1
DISK_FULL = "Waiting for room: the disk of the server's data folder is full."
_FOR_ADMISSION = (
    *("experiment", "status", "reason", "priority", "epoch", "actor", "hold_at", "checkpoint"),
    *("cpus", "gpus", "memory", "threads", "own_gpus", "own_memory"),
)


class Reconciler:
    def __init__(self) -> None:
        self.shutting_down = False
        self._cluster = Cluster(pk=1)
        self._watches: dict[str, Watch] = {}
        self._admitted: list[Run] = []
        self._sent_at: dict[str, float] = {}
        self._spare: str | None = None
        self._seen: object = None
        self._next_survey = 0.0

    def run(self) -> None:
        """Tick until `shutting_down` is set and every run is back in the queue."""
        while True:
            began, last = time.monotonic(), self.shutting_down
            try:
                self.tick()
            except DATABASE_FAULTS as error:
                # It is restarting, or its disk is full. Meanwhile the trainers keep what they have to report.
                logger.warning("Cannot use the database, and will try again: %s", error)
                connection.close()
                self._seen = None
                time.sleep(RETRY_SECONDS)
                continue
            if last and not self._watches:
                return
            if not any(watch.trainer_waits for watch in self._watches.values()):
                time.sleep(max(0, began + TICK_SECONDS - time.monotonic()))

    def tick(self) -> None:
        if time.monotonic() >= self._next_survey:
            top_up_reserve()
            self._measure_cluster()
            self._next_survey, self._seen = time.monotonic() + SURVEY_SECONDS, None
        running = list(Run.objects.filter(status=Status.RUNNING).defer("spec", "metrics", "notes", "environment"))
        queue = Run.objects.filter(status=Status.QUEUED).aggregate(Count("pk"), Max("pk"), Sum("revision"))
        # A long queue is read only when something has happened that could move it.
        if (seen := (queue, [run.actor for run in running], self.shutting_down)) != self._seen:
            self._schedule("" if has_room() else DISK_FULL)
            self._seen = seen
        self._launch()
        self._collect({run.actor: run for run in running})

    def _measure_cluster(self) -> None:
        nodes = {node["NodeID"]: Counter(node["Resources"]) for node in ray.nodes() if node["Alive"]}
        total = sum(nodes.values(), Counter())
        self._cluster = Cluster(pk=1)
        for prefix, has in (("", total), ("remote_", total - nodes.get(own_node(), Counter()))):
            # Ray sets part of a node's memory aside for its object store, of which a run uses next to nothing.
            amounts = {
                "cpus": has["CPU"],
                "gpus": has["GPU"],
                "memory": int(has["memory"] + has["object_store_memory"]),
            }
            for name, amount in amounts.items():
                setattr(self._cluster, prefix + name, amount)
        self._cluster.save()

    def _schedule(self, obstacle: str) -> None:
        # One query, so that a run which is being claimed is seen either as queued or as running.
        active = list(Run.objects.filter(status__in=ACTIVE).only(*_FOR_ADMISSION))
        queued = [run for run in active if run.status == Status.QUEUED]
        for experiment in {run.experiment_id for run in queued if run.is_held}:  # type: ignore[attr-defined]
            halving.judge(experiment)
        admitted = [] if self.shutting_down else admit(active, self._cluster, obstacle)
        # Taking back an admission comes first. If a worker has claimed the run meanwhile, its share is not free.
        for run in queued:
            if run.actor and run not in admitted and not run.change({"status": Status.QUEUED}, actor=""):
                self._admitted = []
                return
        self._admitted = [run for run in admitted if self._assign_actor(run)]
        self._tidy_actors({run.actor for run in active}, idle=not (self.shutting_down or active))

    def _assign_actor(self, run: Run) -> bool:
        """Admit a run: only one that has an actor's name can be claimed."""
        if is_of_this_node(run.actor):
            return True
        name = new_name()
        # The spare holds one CPU in Ray. That count only steers workers between nodes: it is `admit` that shares out.
        if self._spare and not run.own_gpus and (run.threads == 1 or not self._cluster.remote_cpus):
            name, self._spare = self._spare, None
        return run.change({"status": Status.QUEUED, "actor": run.actor}, actor=name)

    def _tidy_actors(self, wanted: set[str], idle: bool) -> None:
        """Kill the actors of attempts that are over. When idle, start the next run's actor ahead of it."""
        existing = {name for name in ray.util.list_named_actors() if name.startswith(NAME_PREFIX)}
        if not idle:
            self._spare = None
        elif self._spare not in existing:
            self._spare = new_name()
            create_actor(self._spare).warm_up.remote()
        for name in existing - wanted - {self._spare}:
            if actor := find_actor(name):
                ray.kill(actor)

    def _launch(self) -> None:
        self._sent_at = {run.actor: self._sent_at[run.actor] for run in self._admitted if run.actor in self._sent_at}
        for run in self._admitted:
            # A message may be lost, so it is sent until the database shows a claim.
            if run.actor not in self._sent_at or time.monotonic() - self._sent_at[run.actor] > RESEND_SECONDS:
                self._sent_at[run.actor] = time.monotonic()
                try:
                    launch.delay(run.pk, run.epoch)
                except launch.OperationalError as error:
                    logger.warning("Cannot reach the broker, and will try again: %s", error)

    def _collect(self, running: dict[str, Run]) -> None:
        self._watches = {name: self._watches.get(name) or Watch() for name in running}
        for name, watch in self._watches.items():
            watch.ask(running[name], self.shutting_down)
        if asked := {watch.answer: name for name, watch in self._watches.items() if watch.answer is not None}:
            arrived, _ = ray.wait(list(asked), num_returns=len(asked), timeout=TICK_SECONDS)
            for name in map(asked.__getitem__, arrived):
                self._watches[name].receive(running[name])
