"""What a run reported."""

from typing import TYPE_CHECKING, Any

from django.db import models

if TYPE_CHECKING:
    from paceline_server.experiments.models.runs import Run


class Report(models.Model):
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
    """The last statistics of the buffer in each period of training."""

    PERIOD_SECONDS = 10

    pk = models.CompositePrimaryKey("run", "period")
    run = models.ForeignKey("Run", on_delete=models.CASCADE, related_name="buffer_snapshots", db_index=False)
    period = models.PositiveIntegerField()
    seq = models.PositiveBigIntegerField()
    stats = models.JSONField()

    def __str__(self) -> str:
        return f"buffer at report {self.seq}"

    @classmethod
    def newest(cls, run: "Run") -> dict[str, Any] | None:
        return cls.objects.filter(run=run).order_by("-period").values_list("stats", flat=True).first()


def rewind(run: "Run", seq: int) -> dict[str, Any]:
    """Drop the records that follow report `seq`, and return the fields of the run as they were then."""
    for records in (run.reports, run.buffer_snapshots, run.samples):
        records.filter(seq__gt=seq).delete()
    return (run.reports.filter(seq=seq).first() or Report(seq=seq)).progress()


def inherit(fork: "Run", parent: "Run", seq: int) -> None:
    """Give a new run its parent's records up to report `seq`."""
    for model in (Report, BufferSnapshot, Samples):
        rows = model.objects.filter(run=parent, seq__lte=seq).values()
        model.objects.bulk_create((model(**row | {"run_id": fork.pk}) for row in rows), batch_size=1000)
