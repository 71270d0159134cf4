"""Comparing runs from the database."""

from collections.abc import Sequence

import numpy as np

from paceline.insights.comparison import Comparison, Entrant, compare
from paceline.spec.events import Status
from paceline_server.experiments.models import Run
from paceline_server.experiments.series import read_series


def compare_runs(runs: Sequence[Run], key: str, axis: str, points: int) -> Comparison:
    key = key or ("episode/return_mean" if "env" in runs[0].spec else "reward/mean")
    entrants = []
    for run in runs:
        series = read_series(run, [key]).get(key)
        x, values = (series[axis].astype(float), series["value"]) if series is not None else (np.empty(0), np.empty(0))
        entrants.append(Entrant(run.pk, run.name, run.spec, x, values, run.status == Status.SUCCEEDED))
    return compare(key, entrants, points)
