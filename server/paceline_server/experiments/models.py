"""The database is the only truth about a run. Each change of state is a conditional UPDATE: a race has one winner."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models import F
from django.utils import timezone

from paceline.spec import Problem, events
from paceline.spec.events import Status

ACTIVE = (Status.QUEUED, Status.RUNNING)
# A run fails once this many attempts were lost with no new checkpoint between them.
MAX_LOSSES = 3
MAX_NOTICES = 100


class Cluster(models.Model):
    """What Ray had when the reconciler last looked. There is one row, so that the web process need not ask Ray."""

    STALE_AFTER = timedelta(seconds=15)

    cpus = models.FloatField()
    gpus = models.FloatField()
    remote_cpus = models.FloatField(default=0, help_text="Those on other nodes, which only workers can use.")
    remote_gpus = models.FloatField(default=0)
    seen_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs, {self.gpus:g} GPUs"

    @classmethod
    def is_up(cls) -> bool:
        return cls.objects.filter(seen_at__gt=timezone.now() - cls.STALE_AFTER).exists()

    @property
    def own_cpus(self) -> float:
        return self.cpus - self.remote_cpus

    @property
    def own_gpus(self) -> float:
        return self.gpus - self.remote_gpus

    def shortfall(self, run: "Run") -> Problem | None:
        """Say what the run lacks here, and which key of its spec asks for it."""
        for key, unit, needed, place, held in (
            ("device", "GPUs", run.gpus, "the cluster", self.gpus),
            ("threads" if run.threads > self.cpus else "workers", "CPUs", run.cpus, "the cluster", self.cpus),
            ("device", "GPUs", run.own_gpus, "the server's own node", self.own_gpus),
            ("threads", "CPUs", run.threads, "the server's own node", self.own_cpus),
        ):
            if needed > max(held, 0) + 1e-6:
                return Problem(key, f"needs {needed:g} {unit}, but {place} has {max(held, 0):g}")
        return None

    def without(self, run: "Run") -> "Cluster":
        """Return what is left once the run has its share. Its workers are taken to be on other nodes."""
        return Cluster(
            cpus=self.cpus - run.cpus,
            gpus=self.gpus - run.gpus,
            remote_cpus=self.remote_cpus - (run.cpus - run.threads),
            remote_gpus=self.remote_gpus - (run.gpus - run.own_gpus),
        )


class Experiment(models.Model):
    """One submission. It has a run for each seed at each point of its sweep."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT)
    name = models.CharField(max_length=200)
    spec = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    runs: models.Manager["Run"]
    code_files: models.Manager["CodeFile"]

    class Meta:
        permissions = [("run_code", "Can run their own code on the server")]

    def __str__(self) -> str:
        return self.name

    @property
    def dataset_folder(self) -> Path:
        """Where its uploaded datasets lie, once for all its runs."""
        return settings.DATA_FOLDER.datasets / str(self.pk)


class CodeFile(models.Model):
    experiment = models.ForeignKey(Experiment, on_delete=models.CASCADE, related_name="code_files")
    name = models.CharField(max_length=255)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.name


class Run(models.Model):
    experiment = models.ForeignKey(Experiment, on_delete=models.CASCADE, related_name="runs")
    name = models.CharField(max_length=200)
    subject = models.CharField(max_length=1000, help_text="The env's id, or the language model's name.")
    spec = models.JSONField()
    dispatch_profile = models.CharField(max_length=50, blank=True, help_text="Where the spec's recipes came from.")
    cpus = models.FloatField(help_text="For the whole run.")
    gpus = models.FloatField(default=0)
    threads = models.PositiveIntegerField(help_text="Those of the CPUs that belong to the run's own actor.")
    own_gpus = models.FloatField(default=0, help_text="Likewise. With several learners, they hold the GPUs instead.")

    status = models.CharField(
        max_length=16, choices=[(s.value, s.value) for s in Status], default=Status.QUEUED.value, db_index=True
    )
    phase = models.CharField(max_length=16, blank=True, help_text="While running: starting, compiling or training.")
    reason = models.TextField(blank=True, help_text="Why the run waits, or why it failed.")
    notices = models.JSONField(default=list)
    cancel_requested = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    epoch = models.PositiveIntegerField(default=0, help_text="Attempts so far. Only the newest may write.")
    events_stored = models.PositiveBigIntegerField(default=0, help_text="Of the newest attempt.")
    starts = models.JSONField(default=list, help_text="The report that each attempt went on from.")
    losses = models.PositiveIntegerField(default=0)
    checkpoint = models.JSONField(default=dict)
    revision = models.PositiveBigIntegerField(default=0, help_text="Rises with every change, for those who watch.")

    seq = models.PositiveBigIntegerField(default=0, help_text="Of the newest report.")
    iterations = models.PositiveBigIntegerField(default=0)
    env_steps = models.PositiveBigIntegerField(default=0)
    updates = models.PositiveBigIntegerField(default=0)
    train_seconds = models.FloatField(default=0)
    metrics = models.JSONField(default=dict)
    worker_totals = models.JSONField(default=dict, help_text="Each worker's metrics, summed over the reports.")
    compiled = models.BooleanField(default=False)
    reproducible = models.BooleanField(default=True)
    weights_sha256 = models.CharField(max_length=64, blank=True)

    reports: models.Manager["Report"]
    buffer_snapshots: models.Manager["BufferSnapshot"]
    samples: models.Manager["Samples"]

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def may_be_changed_by(self, user: User) -> bool:
        return user.is_superuser or user.pk == self.experiment.owner_id  # type: ignore[attr-defined]

    def trainer_spec(self) -> dict[str, Any]:
        """Return the spec with what the server decides: the device, and where the datasets are."""
        # `auto` was settled when the run was submitted: it uses the GPUs that it reserved, and no others.
        spec = self.spec | {"device": "cuda" if self.gpus else "cpu"}
        if dataset := spec.get("dataset"):
            folder = self.experiment.dataset_folder
            spec["dataset"] = dataset | {
                key: str(folder / dataset[key]) for key in ("path", "held_out") if dataset[key]
            }
        return spec

    def change(self, provided: dict[str, Any], **fields: Any) -> bool:
        """Set `fields`, unless the row is in another epoch or no longer matches `provided`. Return whether it did."""
        # A conditional UPDATE, because SQLite ignores select_for_update.
        row = Run.objects.filter(pk=self.pk, epoch=self.epoch, **provided)
        if not row.update(revision=F("revision") + 1, **fields):
            return False
        for name, value in fields.items():
            setattr(self, name, value)
        return True

    @transaction.atomic
    def claim(self) -> bool:
        """Take this run for a new attempt, from its last checkpoint. Return False if another worker was first."""
        start = self.checkpoint.get("seq", 0)
        newest_kept = self.reports.filter(seq=start).first() or Report(seq=start)
        claimed = self.change(
            {"status": Status.QUEUED},
            epoch=self.epoch + 1,
            events_stored=0,
            starts=[*self.starts, start],
            status=Status.RUNNING,
            phase="starting",
            reason="",
            started_at=self.started_at or timezone.now(),
            worker_totals=self.checkpoint.get("worker_totals", {}),
            **newest_kept.progress(),
        )
        if claimed:
            self.reports.filter(seq__gt=start).delete()
            self.buffer_snapshots.filter(seq__gt=start).delete()
            self.samples.filter(seq__gt=start).delete()
        return claimed

    def reports_after(self, seq: int, limit: int) -> list[dict[str, Any]]:
        """Return the reports that follow `seq`, as far as this copy of the run knows of them."""
        reports = self.reports.filter(seq__gt=seq, seq__lte=self.seq).order_by("seq")
        return list(reports.values(*events.Report.model_fields)[:limit])

    def samples_after(self, seq: int, limit: int) -> list[dict[str, Any]]:
        """Return the samples of the reports that follow `seq`, as far as this copy of the run knows of them."""
        samples = self.samples.filter(seq__gt=seq, seq__lte=self.seq).order_by("seq")
        return list(samples.values(*events.Samples.model_fields)[:limit])

    def cancel(self) -> None:
        """End a waiting run now, or leave the wish for the reconciler. A run that has ended stays as it is."""
        row = Run.objects.filter(pk=self.pk)
        # The flag comes first and whatever the epoch, so it holds however a claim or a requeue falls in between.
        row.filter(status__in=ACTIVE).update(cancel_requested=True, revision=F("revision") + 1)
        self.refresh_from_db()
        self.change({"status": Status.QUEUED}, **_ending(Status.CANCELLED))
        self.refresh_from_db()

    def finish(self, status: Status, reason: str = "") -> None:
        self.change({"status": Status.RUNNING}, **_ending(status, reason))

    def requeue(self, notice: str, **fields: Any) -> None:
        """End this attempt so that another can follow, unless the user has cancelled the run."""
        wanted = {"status": Status.RUNNING, "cancel_requested": False}
        if not self.change(wanted, status=Status.QUEUED, phase="", notices=self.notices_with(notice), **fields):
            self.finish(Status.CANCELLED)

    def suspend(self) -> None:
        """End this attempt because the server asked it to stop, either for a cancel or for its own shutdown."""
        self.requeue(f"The server was stopped, so the run {self._way_on()}.")

    def lose(self, cause: str) -> None:
        """Record that the trainer is gone without a result."""
        if self.losses + 1 < MAX_LOSSES or self.cancel_requested:
            self.requeue(f"The trainer was lost, so the run {self._way_on()}.", losses=self.losses + 1)
        else:
            self.finish(Status.FAILED, f"The trainer was lost {MAX_LOSSES} times with no new checkpoint.\n{cause}")

    def notices_with(self, *messages: str) -> list[str]:
        return list(dict.fromkeys([*self.notices, *messages]))[-MAX_NOTICES:]

    def _way_on(self) -> str:
        steps = self.checkpoint.get("env_steps")
        return f"goes on from step {steps:,}" if steps else "starts again"


def _ending(status: Status, reason: str = "") -> dict[str, Any]:
    return {"status": status, "reason": reason, "phase": "", "ended_at": timezone.now()}


class Report(models.Model):
    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="reports", db_index=False)
    seq = models.PositiveBigIntegerField()
    iteration = models.PositiveBigIntegerField(default=0)
    env_steps = models.PositiveBigIntegerField(default=0)
    updates = models.PositiveBigIntegerField(default=0)
    seconds = models.FloatField(default=0)
    metrics = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"report {self.seq}"

    def progress(self) -> dict[str, Any]:
        """Return the fields of a run whose newest report this is."""
        return {
            "seq": self.seq,
            "iterations": self.iteration,
            "env_steps": self.env_steps,
            "updates": self.updates,
            "train_seconds": self.seconds,
            "metrics": self.metrics,
        }


class Samples(models.Model):
    """Some of what a language model generated for one report."""

    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="samples", db_index=False)
    seq = models.PositiveBigIntegerField()
    groups = models.JSONField()

    def __str__(self) -> str:
        return f"samples of report {self.seq}"


class BufferSnapshot(models.Model):
    """The last statistics of the buffer in each period of training."""

    PERIOD_SECONDS = 10

    pk = models.CompositePrimaryKey("run", "period")
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="buffer_snapshots", db_index=False)
    period = models.PositiveIntegerField()
    seq = models.PositiveBigIntegerField()
    stats = models.JSONField()

    def __str__(self) -> str:
        return f"buffer at report {self.seq}"

    @classmethod
    def newest(cls, run: Run) -> dict[str, Any] | None:
        return cls.objects.filter(run=run).order_by("-period").values_list("stats", flat=True).first()
