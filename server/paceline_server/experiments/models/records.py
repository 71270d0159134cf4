"""What a run reported."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from django.db import models

from paceline_server.experiments.models import chunks
from paceline_server.experiments.thinning import Points, spread

if TYPE_CHECKING:
    from paceline_server.experiments.models.runs import Run

SPARKLINE_POINTS = 48
MAX_BUFFER_SNAPSHOTS = 256
NO_SCORES: dict[str, Any] = {"last_score": None, "best_score": None, "sparkline": []}


class Report(models.Model):
    """One of the newest reports. The others are in chunks, so read them with `Run.reports_after`."""

    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey("Run", on_delete=models.CASCADE, related_name="reports", db_index=False)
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
    run = models.ForeignKey("Run", on_delete=models.CASCADE, related_name="samples", db_index=False)
    seq = models.PositiveBigIntegerField()
    groups = models.JSONField()

    def __str__(self) -> str:
        return f"samples of report {self.seq}"


class BufferSnapshot(models.Model):
    """The buffer at one report. A short run keeps every snapshot, and a long one some, evenly apart."""

    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey("Run", on_delete=models.CASCADE, related_name="buffer_snapshots", db_index=False)
    seq = models.PositiveBigIntegerField()
    env_steps = models.PositiveBigIntegerField()
    stats = models.JSONField()

    def __str__(self) -> str:
        return f"buffer at report {self.seq}"

    @classmethod
    def newest(cls, run: "Run", seq: int | None = None) -> dict[str, Any] | None:
        """Return the statistics at report `seq`, or else the last that were kept before it."""
        snapshots = run.buffer_snapshots.filter(seq__lte=run.seq if seq is None else seq)
        return snapshots.order_by("-seq").values_list("stats", flat=True).first()

    @classmethod
    def add(cls, run: "Run", new: Sequence["BufferSnapshot"]) -> None:
        old = set(run.buffer_snapshots.values_list("seq", flat=True))
        by_seq = {snapshot.seq: snapshot for snapshot in new}
        seqs = sorted(old | by_seq.keys())
        kept = {seqs[position] for position in spread(seqs, MAX_BUFFER_SNAPSHOTS)}
        run.buffer_snapshots.filter(seq__in=old - kept).delete()
        cls.objects.bulk_create(by_seq[seq] for seq in kept - old)


def with_scores(known: dict[str, Any], entries: Points) -> dict[str, Any]:
    """Return a run's fields `NO_SCORES` once these later entries of its score are in. A gap changes none of them."""
    entries = entries[~np.isnan(entries["value"])]
    if not len(entries):
        return known
    best = float(entries["value"].max())
    line = np.concatenate([np.array(list(map(tuple, known["sparkline"])), chunks.ENTRY), entries])
    return {
        "last_score": float(entries["value"][-1]),
        "best_score": best if known["best_score"] is None else max(best, known["best_score"]),
        "sparkline": [list(entry) for entry in line[spread(line["seq"], SPARKLINE_POINTS)].tolist()],
    }


def rewind(run: "Run", seq: int) -> dict[str, Any]:
    """Drop the records that follow report `seq`, and return the fields of the run as they were then."""
    for records in (run.reports, run.buffer_snapshots, run.samples):
        records.filter(seq__gt=seq).delete()
    chunks.unpack(run, seq)
    (newest,) = chunks.read_reports(run, max(seq, 1), seq) or [{"seq": seq}]
    scores = chunks.read_columns(run, [run.score_metric], 1, seq).get(run.score_metric, np.empty(0, chunks.ENTRY))
    return Report(**newest).progress() | with_scores(NO_SCORES, scores)


def inherit(fork: "Run", parent: "Run", seq: int) -> None:
    """Give a new run its parent's records, which `rewind(fork, seq)` then trims. The parent must be locked."""
    sources: list[models.QuerySet] = [parent.chunks.filter(number__lte=seq // chunks.CHUNK_REPORTS)]
    sources += [records.filter(seq__lte=seq) for records in (parent.reports, parent.buffer_snapshots, parent.samples)]
    for source in sources:
        copies = (source.model(**row | {"run_id": fork.pk}) for row in source.values().iterator())
        while batch := list(itertools.islice(copies, 1000)):
            source.model.objects.bulk_create(batch)
