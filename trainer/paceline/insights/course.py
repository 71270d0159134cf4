"""A run's history in a few dozen stretches, over which noise averages out and a symptom can be seen to last."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

RECENT_REPORTS = 3000
"""Earlier reports give only the background, so they may be thinned."""
_EARLY_STRETCHES, _RECENT_STRETCHES = 10, 30

Series = Mapping[str, np.ndarray]
"""For each metric, records with the fields of `_RECORD`, oldest first. NaN is a value that was null."""
_RECORD = np.dtype([("seq", "i8"), ("env_steps", "i8"), ("updates", "i8"), ("seconds", "f8"), ("value", "f8")])


def series_of(reports: Iterable[Mapping[str, Any]]) -> Series:
    """Return the series of reports as they stand in a run's reports.jsonl."""
    found: dict[str, list[tuple[Any, ...]]] = {}
    for report in reports:
        place = report["seq"], report["env_steps"], report["updates"], report["seconds"]
        for name, value in report["metrics"].items():
            found.setdefault(name, []).append((*place, np.nan if value is None else value))
    return {name: np.array(records, _RECORD) for name, records in found.items()}


class Span(NamedTuple):
    """The stretches from `start` to the newest."""

    start: int
    seq: int
    """Its first report."""
    env_steps: int
    reports: int
    updates: int
    seconds: float

    def mean(self, values: np.ndarray) -> float:
        known = values[self.start :][~np.isnan(values[self.start :])]
        return float(known.mean()) if len(known) else np.nan


class Course:
    """`course[name]` has the metric's mean in each stretch, and NaN where it has none."""

    def __init__(self, spec: Mapping[str, Any], series: Series) -> None:
        self.spec, self._series = spec, {name: records for name, records in series.items() if len(records)}
        self._clock = max(self._series.values(), key=_extent, default=np.zeros(1, _RECORD))
        first, last = self._clock["seq"][[0, -1]].tolist()
        split = max(last + 1 - RECENT_REPORTS, first)
        edges = np.linspace(first, split, _EARLY_STRETCHES + 1), np.linspace(split, last + 1, _RECENT_STRETCHES + 1)
        self._starts = np.unique(np.concatenate(edges).astype(np.int64))[:-1]
        self.seq = last

    def __getitem__(self, name: str) -> np.ndarray:
        records, count = self._known(name), len(self._starts)
        stretches = (self._starts.searchsorted(records["seq"], "right") - 1).clip(0)
        return _ratio(np.bincount(stretches, records["value"], count), np.bincount(stretches, minlength=count))

    @property
    def names(self) -> Iterable[str]:
        return self._series.keys()

    def values(self, name: str) -> np.ndarray:
        """Return the metric's own values, without gaps."""
        return self._known(name)["value"]

    def smoothed(self, name: str, stretches: int = 4) -> np.ndarray:
        """Return the mean of each stretch together with those just before it."""
        means, window = self[name], np.ones(stretches)
        totals, counts = np.convolve(np.nan_to_num(means), window), np.convolve(~np.isnan(means), window)
        return _ratio(totals, counts)[: len(means)]

    def lasting(self, holds: np.ndarray, stretches: int) -> Span | None:
        """Return the span in which a symptom has held up to now, if that is at least so many stretches."""
        start = int(np.flatnonzero(~holds).max(initial=-1)) + 1
        if len(holds) - start < stretches:
            return None
        seq, now = int(self._starts[start]), self._clock[-1]
        then = self._clock[self._clock["seq"].searchsorted(seq)]
        updates, seconds = int(now["updates"] - then["updates"]), float(now["seconds"] - then["seconds"])
        return Span(start, seq, int(then["env_steps"]), self.seq + 1 - seq, updates, seconds)

    def setting(self, path: str, default: Any = None) -> Any:
        """Return the spec's value at a dotted key."""
        value: Any = self.spec
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        return default if value is None else value

    def highest(self, path: str) -> float:
        """Return a setting that may be a schedule: the higher of its ends."""
        value = self.setting(path, 0)
        return max(value["start"], value["end"]) if isinstance(value, Mapping) else value

    def scaled(self, path: str, factor: float) -> Any:
        """Return a setting times a factor, with the shape of its schedule if it has one."""
        value = self.setting(path, 0)
        if isinstance(value, Mapping):
            return {**value} | {end: float(f"{value[end] * factor:.2g}") for end in ("start", "end")}
        return float(f"{value * factor:.2g}")

    def stage(self, name: str) -> Mapping[str, Any]:
        """Return the settings of one of the buffer's middleware, or none if it is not in use."""
        return next((stage[name] for stage in self.setting("buffer.middleware", []) if name in stage), {})

    def _known(self, name: str) -> np.ndarray:
        records = self._series.get(name, self._clock[:0])
        return records[~np.isnan(records["value"])]


def _extent(records: np.ndarray) -> tuple[int, int]:
    return records["seq"][-1], -records["seq"][0]


def _ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.divide(totals, counts, out=np.full(len(totals), np.nan), where=counts > 0)
