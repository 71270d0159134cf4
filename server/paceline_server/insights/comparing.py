"""Comparing runs from the database. A poll reads only the reports that came since the last one."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from django.core.cache.backends.locmem import LocMemCache

from paceline.insights.comparison import Comparison, Entrant, compare
from paceline.spec.events import Status
from paceline_server.experiments.models import CodeFile, Run
from paceline_server.experiments.models.chunks import POINT
from paceline_server.experiments.series import read_series

_CURVE_POINTS = 2048
_curves = LocMemCache(__name__, {"TIMEOUT": 600, "OPTIONS": {"MAX_ENTRIES": 600}})


def compare_runs(runs: Sequence[Run], key: str, axis: str, points: int) -> Comparison:
    key = key or ("episode/return_mean" if "env" in runs[0].spec else "reward/mean")
    code, entrants = _code_versions(runs), []
    for run in runs:
        curve, complete = _curve(run, key), run.status == Status.SUCCEEDED
        # A fork shares its past with its parent, so it is no further seed of the parent's setting.
        setting = run.spec | {"code": code[run.pk], "forked_from": run.serializable_value("parent")}
        entrants.append(Entrant(run.pk, setting, curve[axis].astype(float), curve["value"], complete))
    return compare(key, entrants, points)


def _code_versions(runs: Sequence[Run]) -> dict[int, list[str]]:
    """Return each run's files as `name@digest`: another env under the same name is another setting."""
    versions = defaultdict(list)
    experiments = {run.pk: run.serializable_value("experiment") for run in runs}
    files = CodeFile.objects.filter(experiment__in=set(experiments.values())).order_by("name")
    for experiment, name, content in files.values_list("experiment", "name", "content").iterator(16):
        versions[experiment].append(f"{name}@{hashlib.sha256(content).hexdigest()[:8]}")
    return {run: versions[experiment] for run, experiment in experiments.items()}


def _curve(run: Run, key: str) -> np.ndarray:
    """Return the metric's known values: of a long run, the first in each of equal stretches, and the last.

    Thinning for charts keeps extremes, which would not be fair samples to average.
    """
    # Within one epoch, reports are only ever added.
    name = hashlib.sha256(repr((run.pk, run.created_at, run.epoch, key)).encode()).hexdigest()
    seq, curve = _curves.get(name, (0, np.empty(0, POINT)))
    if seq < run.seq:
        if (new := read_series(run, [key], first=seq + 1).get(key)) is not None:
            curve = np.concatenate([curve, new[~np.isnan(new["value"])]])
            kept = np.diff(curve["seq"] >> (run.seq // _CURVE_POINTS).bit_length(), prepend=-1) > 0
            kept[-1:] = True
            curve = curve[kept]
        _curves.set(name, (run.seq, curve))
    return curve
