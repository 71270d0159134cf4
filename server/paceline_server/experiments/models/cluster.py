"""What the cluster holds, and whether a run fits in it."""

from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models import Count, Sum
from django.utils import timezone

from paceline.spec import Problem, Status
from paceline_server.experiments.models.runs import QUEUE_ORDER, Run

QUEUE_SHOWN = 100


class Cluster(models.Model):
    """What Ray had when the reconciler last looked. There is one row, so that the web process need not ask Ray."""

    STALE_AFTER = timedelta(seconds=15)

    cpus = models.FloatField()
    gpus = models.FloatField()
    memory = models.BigIntegerField(default=0, help_text="In bytes.")
    remote_cpus = models.FloatField(default=0, help_text="Those on other nodes, which only workers can use.")
    remote_gpus = models.FloatField(default=0)
    remote_memory = models.BigIntegerField(default=0)
    seen_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs, {self.gpus:g} GPUs"

    @classmethod
    def is_up(cls) -> bool:
        return cls.objects.filter(seen_at__gt=timezone.now() - cls.STALE_AFTER).exists()

    @classmethod
    def summary(cls) -> dict[str, Any]:
        """Return what there is, what the running runs hold, and the front of the queue."""
        cluster = cls.objects.first() or cls(cpus=0, gpus=0)
        names = ("cpus", "gpus", "memory")
        sums = {f"used_{name}": Sum(name, default=0) for name in names}
        queued = Run.objects.filter(status=Status.QUEUED).order_by(*QUEUE_ORDER)
        return {
            "up": cls.is_up(),
            **{name: getattr(cluster, name) for name in names},
            **Run.objects.filter(status=Status.RUNNING).aggregate(running=Count("pk"), **sums),
            "queued": queued.count(),
            "queue": list(queued.values("id", "name", "priority", "reason")[:QUEUE_SHOWN]),
        }

    @property
    def own_cpus(self) -> float:
        return self.cpus - self.remote_cpus

    @property
    def own_gpus(self) -> float:
        return self.gpus - self.remote_gpus

    def shortfall(self, run: Run) -> Problem | None:
        """Say what the run lacks here, and which key of its spec asks for it."""
        whole, own, memory = "the cluster", "the server's own node", "GB of memory"
        for key, unit, needed, place, held in (
            ("device", "GPUs", run.gpus, whole, self.gpus),
            ("threads" if run.threads > self.cpus else "workers", "CPUs", run.cpus, whole, self.cpus),
            ("", memory, run.memory / 1e9, whole, self.memory / 1e9),
            ("device", "GPUs", run.own_gpus, own, self.own_gpus),
            ("threads", "CPUs", run.threads, own, self.own_cpus),
            ("", memory, run.own_memory / 1e9, own, (self.memory - self.remote_memory) / 1e9),
        ):
            if needed > max(held, 0) + 1e-6:
                amount = f"{round(needed, 3):g} {unit.removesuffix('s') if needed == 1 else unit}"
                return Problem(key, f"needs {amount}, but {place} has {round(max(held, 0), 3):g}")
        return None

    def without(self, run: Run) -> "Cluster":
        """Return what is left once the run has its share. Its workers are taken to be on other nodes."""
        return Cluster(
            cpus=self.cpus - run.cpus,
            gpus=self.gpus - run.gpus,
            memory=self.memory - run.memory,
            remote_cpus=self.remote_cpus - (run.cpus - run.threads),
            remote_gpus=self.remote_gpus - (run.gpus - run.own_gpus),
            remote_memory=self.remote_memory - (run.memory - run.own_memory),
        )
