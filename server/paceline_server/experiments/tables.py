"""Runs and reports as tables, for spreadsheets and data frames."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from paceline_server.downloads import Table
from paceline_server.experiments.models import Run, chunks
from paceline_server.paging import fetch_in_order

_RUN_FIELDS = (
    *("name", "algorithm", "subject", "status", "priority", "iterations", "env_steps", "updates", "train_seconds"),
    *("score_metric", "last_score", "best_score", "created_at", "started_at", "ended_at", "notes"),
)
_RUNS_PER_QUERY = 500


def runs_table(runs: QuerySet[Run]) -> Table:
    """A row for each run, with a column for each key that one of them sweeps and for each of their last metrics."""
    ids, swept, metrics = [], set[str](), set[str]()
    for pk, point, last in runs.values_list("pk", "point", "metrics").iterator(_RUNS_PER_QUERY):
        ids.append(pk)
        swept.update(point)
        metrics.update(name for name in last if not chunks.is_of_one_worker(name))
    keys, names = sorted(swept), sorted(metrics)

    def rows() -> Iterator[list[Any]]:
        # A query for each piece, so that no cursor stays open while a slow client reads.
        for start in range(0, len(ids), _RUNS_PER_QUERY):
            for run in fetch_in_order(runs, ids[start : start + _RUNS_PER_QUERY]):
                tags = ",".join(tag.name for tag in run.tags.all())
                yield [
                    *(run.pk, run.experiment.pk, run.experiment.owner.username, run.spec["seed"], tags),
                    *(getattr(run, field) for field in _RUN_FIELDS),
                    *(_cell(run.point.get(key)) for key in keys),
                    *map(run.metrics.get, names),
                ]

    swept_columns = [f"sweep.{key}" for key in keys]
    return Table(
        ["id", "experiment", "owner", "seed", "tags", *_RUN_FIELDS, *swept_columns, *names], rows(), "runs.csv"
    )


def reports_table(run: Run) -> Table:
    """A row for each report. A metric that it lacks, or that was not finite, is an empty cell."""
    names = chunks.metric_names(run)

    def rows() -> Iterator[list[Any]]:
        for after in range(0, run.seq, chunks.CHUNK_REPORTS):
            for report in run.reports_after(after, chunks.CHUNK_REPORTS):
                yield [*map(report.get, chunks.AXES), *map(report["metrics"].get, names)]

    return Table([*chunks.AXES, *names], rows(), f"run-{run.pk}-reports.csv")


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value
