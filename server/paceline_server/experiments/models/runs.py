"""A run and its changes of state. Each is a conditional UPDATE or holds the row's lock, so a race has one winner."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models import F
from django.utils import timezone

from paceline.spec import events, sweeps
from paceline.spec.events import Status
from paceline_server.experiments.models import records
from paceline_server.experiments.models.chunks import Chunk, read_columns, read_reports
from paceline_server.experiments.models.experiments import Conflict, Experiment

ACTIVE = (Status.QUEUED, Status.RUNNING)
QUEUE_ORDER = ("-priority", "pk")
# A run fails once this many attempts were lost with no new checkpoint between them.
MAX_LOSSES = 3
# The same, counting those that Ray or the worker took with them. It may be the run that brings them down.
MAX_RESTARTS = 10
MAX_NOTICES = 100
MAX_PRIORITY = 1000
_NO_WISHES = {"pause_requested": False, "cancel_requested": False}


class Run(models.Model):
    experiment = models.ForeignKey(Experiment, on_delete=models.CASCADE, related_name="runs")
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks", help_text="If it is a fork.")
    name = models.CharField(max_length=200)
    notes = models.TextField(blank=True, max_length=20_000)
    algorithm = models.CharField(max_length=32, db_index=True)
    subject = models.CharField(max_length=1000, help_text="The env's id, or the language model's name.")
    spec = models.JSONField()
    point = models.JSONField(default=dict, help_text="Its sweep's value at each dotted key, without the seed.")
    dispatch_profile = models.CharField(max_length=50, blank=True, help_text="Where the spec's recipes came from.")
    environment = models.JSONField(default=dict, help_text="The versions and hardware of the newest attempt.")

    priority = models.IntegerField(
        default=0,
        validators=[MinValueValidator(-MAX_PRIORITY), MaxValueValidator(MAX_PRIORITY)],
        help_text="Among waiting runs, the highest starts first.",
    )
    cpus = models.FloatField(help_text="For the whole run.")
    gpus = models.FloatField(default=0)
    memory = models.PositiveBigIntegerField(default=0, help_text="An estimate, in bytes.")
    threads = models.PositiveIntegerField(help_text="Those of the CPUs that belong to the run's own actor.")
    own_gpus = models.FloatField(default=0, help_text="Likewise. With several learners, they hold the GPUs instead.")
    own_memory = models.PositiveBigIntegerField(default=0)

    status = models.CharField(max_length=16, choices=[(s.value, s.value) for s in Status], default=Status.QUEUED.value)
    phase = models.CharField(max_length=16, blank=True, help_text="While running: starting, compiling or training.")
    reason = models.TextField(blank=True, help_text="Why the run waits, why it failed, or why its sweep stopped it.")
    notices = models.JSONField(default=list)
    pause_requested = models.BooleanField(default=False)
    cancel_requested = models.BooleanField(default=False)
    hold_at = models.JSONField(null=True, help_text="The stop at which it next waits for its sweep's verdict.")
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    epoch = models.PositiveIntegerField(default=0, help_text="Attempts so far. Only the newest may write.")
    actor = models.CharField(max_length=64, blank=True, help_text="The name of its trainer in Ray, once admitted.")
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
    score_metric = models.CharField(
        max_length=100, default="episode/return_mean", help_text="The metric that says how well the run does."
    )
    last_score = models.FloatField(null=True)
    best_score = models.FloatField(null=True)
    sparkline = models.JSONField(default=list, help_text="The score's whole curve, in a few points.")
    worker_totals = models.JSONField(default=dict, help_text="Each worker's metrics, summed over the reports.")
    compiled = models.BooleanField(default=False)
    reproducible = models.BooleanField(default=True)
    weights_sha256 = models.CharField(max_length=64, blank=True)

    tags: models.Manager["Tag"]
    reports: models.Manager["records.Report"]
    chunks: models.Manager["Chunk"]
    buffer_snapshots: models.Manager["records.BufferSnapshot"]
    samples: models.Manager["records.Samples"]

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=[name, "id"], name=f"run_by_{name}")
            for name in ("created_at", "name", "status", "env_steps", "last_score", "best_score")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> Path:
        """Where its checkpoints and its log lie. It does not exist until the run starts."""
        return settings.DATA_FOLDER.runs / str(self.pk)

    @property
    def is_running(self) -> bool:
        return self.status == Status.RUNNING

    @property
    def is_held(self) -> bool:
        """Whether its checkpoint is at the step where its sweep judges it."""
        return sweeps.reaches(self.checkpoint.get("env_steps", 0), self.checkpoint.get("iteration", 0), self.hold_at)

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

    def reports_after(self, seq: int, limit: int) -> list[dict[str, Any]]:
        """Return the reports that follow `seq`, as far as this copy of the run knows of them."""
        return read_reports(self, seq + 1, min(seq + limit, self.seq))

    def samples_after(self, seq: int, limit: int) -> list[dict[str, Any]]:
        """Return the samples of the reports that follow `seq`, as far as this copy of the run knows of them."""
        samples = self.samples.filter(seq__gt=seq, seq__lte=self.seq).order_by("seq")
        return list(samples.values(*events.Samples.model_fields)[:limit])

    def change(self, provided: dict[str, Any], **fields: Any) -> bool:
        """Set `fields`, unless the row is in another epoch or no longer matches `provided`. Return whether it did."""
        row = Run.objects.filter(pk=self.pk, epoch=self.epoch, **provided)
        if not row.update(revision=F("revision") + 1, **fields):
            return False
        for name, value in fields.items():
            setattr(self, name, value)
        return True

    def lock(self) -> None:
        """Read the row afresh, and keep other writers from it until the transaction ends."""
        try:  # SQLite ignores select_for_update, but there each transaction holds the one write lock.
            self.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
        except Run.DoesNotExist:
            raise Conflict("This run has been deleted.") from None

    # What users do

    @transaction.atomic
    def edit(self, tags: Iterable[str] | None = None, **fields: Any) -> None:
        """Set its name, notes, priority or tags."""
        self.lock()
        self.change({}, **fields)
        if tags is not None:
            self.tags.all().delete()
            Tag.objects.bulk_create(Tag(run=self, name=name) for name in set(tags))

    @transaction.atomic
    def pause(self) -> None:
        """Take a waiting run out of the queue, or have a running one checkpoint and give back what it holds."""
        self.lock()
        if self.status == Status.QUEUED:
            self.change({}, **_leaving(Status.PAUSED))
        elif self.is_running and not self.cancel_requested:
            self.change({}, pause_requested=True)
        elif self.status != Status.PAUSED:
            raise self._already("paused")

    @transaction.atomic
    def cancel(self) -> None:
        """End a waiting or paused run now, or leave the wish for the reconciler."""
        self.lock()
        if self.status in (Status.QUEUED, Status.PAUSED):
            self.change({}, **_leaving(Status.CANCELLED))
        elif self.is_running:
            self.change({}, cancel_requested=True)
        elif self.status != Status.CANCELLED:
            raise self._already("cancelled")

    @transaction.atomic
    def resume(self, **extension: Any) -> None:
        """Queue it to go on from its last checkpoint. `extension` holds the fields that follow from a later stop."""
        self.lock()
        if self.status == Status.SUCCEEDED and not extension:
            raise Conflict("This run has succeeded. To train it further, resume it with a later stop.")
        if self.is_running and self.pause_requested and not (self.cancel_requested or extension):
            self.change({}, pause_requested=False)
        elif self.status in ACTIVE:
            raise self._already("resumed")
        else:
            # A run that is extended has another stop than its sweep, and so leaves the contest.
            fields = extension | {"hold_at": None} if extension else {}
            self.change({}, **_leaving(Status.QUEUED), **fields, losses=0)

    def remove(self) -> None:
        """Delete it with its records and files, or raise `Conflict` if it is running."""
        self.experiment.remove(only=self)

    def _already(self, verb: str) -> Conflict:
        states = {Status.SUCCEEDED: "has already succeeded", Status.FAILED: "has already failed"}
        state = "is being cancelled" if self.cancel_requested else states.get(Status(self.status), f"is {self.status}")
        return Conflict(f"This run {state}, so it cannot be {verb}.")

    # What the server does

    def fall_back(self, on_disk: Sequence[events.Checkpoint]) -> None:
        """If its checkpoint is gone, as after a restore from a backup, take the newest of the earlier ones."""
        name = self.checkpoint.get("name", "")
        if name in (one.name for one in on_disk) or not (earlier := [one for one in on_disk if one.name < name]):
            return
        notice = f"Checkpoint {name} is missing, so the run goes on from step {earlier[-1].env_steps:,}."
        label = earlier[-1].model_dump(include=set(events.Checkpoint.model_fields))
        self.change({"status": Status.QUEUED}, checkpoint=label, notices=self.notices_with(notice))

    @transaction.atomic
    def claim(self) -> bool:
        """Take this run for a new attempt, from its last checkpoint. Return False if another worker was first."""
        start = self.checkpoint.get("seq", 0)
        claimed = self.change(
            {"status": Status.QUEUED, "actor": self.actor},
            epoch=self.epoch + 1,
            events_stored=0,
            starts=[*self.starts, start],
            status=Status.RUNNING,
            phase="starting",
            reason="",
            weights_sha256="",
            started_at=self.started_at or timezone.now(),
        )
        if claimed:
            self.rewind()
        return claimed

    def rewind(self) -> None:
        """Drop what it reported after its last checkpoint."""
        seq = self.checkpoint.get("seq", 0)
        fields = records.rewind(self, seq)
        columns = read_columns(self, list(self.worker_totals), 1, seq) if self.worker_totals else {}
        totals = {name: float(np.nansum(columns[name]["value"])) for name in self.worker_totals if name in columns}
        self.change({}, **fields, worker_totals=totals)

    def finish(self, status: Status, reason: str = "") -> None:
        self.change({"status": Status.RUNNING}, **_leaving(status, reason))

    def stop_early(self, reason: str) -> None:
        """End a run that waits for its sweep's verdict."""
        self.change({"status__in": (Status.QUEUED, Status.PAUSED)}, **_leaving(Status.CANCELLED, reason))

    def suspend(self) -> None:
        """End this attempt, which was asked to stop: by its user, by its sweep, or for the server's shutdown."""
        self._end_attempt(None if self.is_held else f"The run was interrupted, so it {self._way_on()}.")

    def lose(self, cause: str, its_own_fault: bool = True) -> None:
        """Record that the trainer is gone without a result."""
        losses, tries = self.losses + its_own_fault, self.starts.count(self.checkpoint.get("seq", 0))
        failure = ""
        if losses >= MAX_LOSSES or tries >= MAX_RESTARTS:
            times = losses if losses >= MAX_LOSSES else tries
            failure = f"The trainer was lost {times} times with no new checkpoint. The run's log may say why.\n{cause}"
        self._end_attempt(f"The trainer was lost, so the run {self._way_on()}.", failure, losses=losses)

    def _end_attempt(self, notice: str | None, failure: str = "", **fields: Any) -> None:
        """Grant the user's wish if there is one, or else fail or queue the run. The wish may be newer than `self`."""
        running = {"status": Status.RUNNING}
        undisturbed = _leaving(Status.FAILED, failure) if failure else _leaving(Status.QUEUED)
        if notice and not failure:
            undisturbed["notices"] = self.notices_with(notice)
        for wish, outcome in (
            (_NO_WISHES, undisturbed),
            (_NO_WISHES | {"pause_requested": True}, _leaving(Status.PAUSED)),
            ({"cancel_requested": True}, _leaving(Status.CANCELLED)),
            ({}, undisturbed),  # A pause was taken back just now.
        ):
            if self.change(running | wish, **outcome, **fields):
                return

    def notices_with(self, *messages: str) -> list[str]:
        return list(dict.fromkeys([*self.notices, *messages]))[-MAX_NOTICES:]

    def _way_on(self) -> str:
        steps = self.checkpoint.get("env_steps")
        return f"goes on from step {steps:,}" if steps else "starts again"


def _leaving(status: Status, reason: str = "") -> dict[str, Any]:
    """Return the fields of a run that has `status` and no trainer."""
    ended_at = None if status in (Status.QUEUED, Status.PAUSED) else timezone.now()
    return _NO_WISHES | {"status": status, "reason": reason, "phase": "", "actor": "", "ended_at": ended_at}


class Tag(models.Model):
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="tags")
    name = models.CharField(max_length=50)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["name", "run"], name="each_tag_once")]

    def __str__(self) -> str:
        return self.name
