"""A run's metrics as series, thinned for drawing."""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paceline_server.experiments.models import Run

AXES = ("seq", "env_steps", "seconds")


def is_of_one_worker(metric: str) -> bool:
    """Whether it is one such as dispatch/learner_0/rows. There may be hundreds, each since the last report."""
    return metric.startswith("dispatch/") and metric.count("/") == 2


def thin(values: NDArray[np.float64], points: int) -> NDArray[np.intp]:
    """Return the indices of at most `points` values that draw like all of them. NaN marks a gap.

    Those are both ends, and from each of equal stretches the lowest, the highest and the first gap.
    """
    if len(values) <= points:
        return np.arange(len(values))
    gaps = np.isnan(values)
    lows, highs = np.where(gaps, np.inf, values), np.where(gaps, -np.inf, values)
    stretches = (points - 2) // (3 if gaps.any() else 2)
    kept = [0, len(values) - 1]
    for start, end in itertools.pairwise(np.linspace(0, len(values), stretches + 1, dtype=int)):
        kept += [start + lows[start:end].argmin(), start + highs[start:end].argmax()]
        if gaps[start:end].any():
            kept.append(start + gaps[start:end].argmax())
    return np.unique(kept)


def read_series(run: Run, keys: Collection[str], points: int) -> dict[str, dict[str, list[Any]]]:
    """Return the metrics in `keys`, or all but single workers', up to report `run.seq`. Each has `values` and AXES."""
    places = array("d")
    found: dict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("q"), array("d")))
    reports = run.reports.filter(seq__lte=run.seq).order_by("seq").values_list(*AXES, "metrics")
    for row, (*place, metrics) in enumerate(reports.iterator()):
        places.extend(place)
        for key, value in metrics.items():
            if key in keys if keys else not is_of_one_worker(key):
                rows, values = found[key]
                rows.append(row)
                values.append(math.nan if value is None else value)
    series = {}
    for key, (rows, values) in found.items():
        kept = thin(np.asarray(values), points)
        seq, env_steps, seconds = np.reshape(places, (-1, len(AXES)))[np.asarray(rows)[kept]].T
        series[key] = {
            "seq": seq.astype(int).tolist(),
            "env_steps": env_steps.astype(int).tolist(),
            "seconds": seconds.tolist(),
            "values": [None if math.isnan(values[index]) else values[index] for index in kept],
        }
    return series
