"""Runs grouped by their setting, with one curve and one final score for the seeds of each."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from paceline.insights.intervals import estimate

_NOT_A_SETTING = ("name", "seed")
_KIND = ("algorithm", "env.id", "model")
"""The settings from which most other defaults follow."""
_LABEL_LENGTH = 120


class Entrant(NamedTuple):
    """A run, and its values of the metric in order of `x`."""

    id: int
    spec: Mapping[str, Any]
    x: np.ndarray
    values: np.ndarray
    complete: bool
    """Whether it met its stop. Its last value then stands, so that seeds that were quick to a goal stay counted."""


class FinalScore(BaseModel):
    """Over the last value of each run. The bounds are null for a single run."""

    iqm: float | None
    low: float | None
    high: float | None
    scores: list[float | None] = Field(description="In the order of the group's runs. Null: it has no value yet.")
    complete: int = Field(description="How many of the runs have succeeded. The others' scores are provisional.")


class ComparedGroup(BaseModel):
    """The seeds of one setting. The lists from `x` to `counts` are equally long, and `x` is alike in all groups."""

    label: str
    runs: list[int]
    settings: dict[str, Any] = Field(description="Its value of each dotted key in which the groups differ.")
    x: list[float]
    iqm: list[float | None] = Field(description="The interquartile mean. Null where no run has a value.")
    low: list[float | None] = Field(description="Of the 95% bootstrap interval. Null with fewer than two runs.")
    high: list[float | None]
    counts: list[int] = Field(description="The runs that have a value there.")
    final: FinalScore


class Difference(BaseModel):
    key: str
    values: list[Any] = Field(description="In the order of the groups. Null also where a spec lacks the key.")


class Comparison(BaseModel):
    key: str = Field(description="The metric.")
    groups: list[ComparedGroup]
    differences: list[Difference]


def compare(key: str, entrants: Sequence[Entrant], points: int) -> Comparison:
    """Group the runs, in the order of their first members, and estimate each group's curve at up to `points` places."""
    members: dict[str, list[Entrant]] = defaultdict(list)
    for entrant in map(_without_gaps, entrants):
        setting = {path: value for path, value in _flatten(entrant.spec) if path not in _NOT_A_SETTING}
        members[json.dumps(setting, sort_keys=True)].append(entrant)
    settings = [json.loads(setting) for setting in members]
    differing = _differing(settings)
    grid = _grid([entrant for group in members.values() for entrant in group], points)
    groups = []
    for setting, group in zip(settings, members.values(), strict=True):
        curve = estimate(_align(group, grid))
        groups.append(
            ComparedGroup(
                label=_label(setting, settings),
                runs=[entrant.id for entrant in group],
                settings={path: setting.get(path) for path in differing},
                x=grid.tolist(),
                iqm=_listed(curve.iqm),
                low=_listed(curve.low),
                high=_listed(curve.high),
                counts=curve.counts.tolist(),
                final=_final(group),
            )
        )
    differences = [Difference(key=path, values=[setting.get(path) for setting in settings]) for path in differing]
    return Comparison(key=key, groups=groups, differences=differences)


def _without_gaps(entrant: Entrant) -> Entrant:
    known = np.isfinite(entrant.values)
    return entrant if known.all() else entrant._replace(x=entrant.x[known], values=entrant.values[known])


def _flatten(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value


def _differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    paths = sorted(set[str]().union(*settings), key=lambda path: (path not in _KIND, path))
    return [path for path in paths if any(setting.get(path) != settings[0].get(path) for setting in settings)]


def _label(setting: dict[str, Any], settings: Sequence[dict[str, Any]]) -> str:
    """Name a setting by its algorithm and env, if those vary, and by what sets it apart from others with the same."""
    kinds = _differing([{path: other.get(path) for path in _KIND} for other in settings])
    paths = _differing([other for other in settings if all(other.get(path) == setting.get(path) for path in _KIND)])
    words = [setting[path] for path in kinds if path in setting]
    for path in filter(setting.__contains__, paths):
        value = setting[path]
        words.append(f"{path.removeprefix('params.')}={value if isinstance(value, str) else json.dumps(value)}")
    label = " ".join(words or [setting[path] for path in _KIND if path in setting])
    return label if len(label) <= _LABEL_LENGTH else label[: _LABEL_LENGTH - 1] + "…"


def _grid(entrants: Sequence[Entrant], points: int) -> np.ndarray:
    ends = [entrant.x[end] for entrant in entrants if len(entrant.x) for end in (0, -1)]
    return np.unique(np.linspace(min(ends), max(ends), points)) if ends else np.empty(0)


def _align(group: Sequence[Entrant], grid: np.ndarray) -> np.ndarray:
    """Return [runs, points] by linear interpolation, with NaN where a run has not been."""
    aligned = np.full((len(group), len(grid)), np.nan)
    reach = max((entrant.x[-1] for entrant in group if len(entrant.x)), default=-math.inf)
    for row, entrant in zip(aligned, group, strict=True):
        if len(entrant.x):
            covered = (grid >= entrant.x[0]) & (grid <= (reach if entrant.complete else entrant.x[-1]))
            row[covered] = np.interp(grid[covered], entrant.x, entrant.values)
    return aligned


def _final(group: Sequence[Entrant]) -> FinalScore:
    scores = np.array([entrant.values[-1] if len(entrant.values) else np.nan for entrant in group])
    iqm, low, high = _listed(np.concatenate(estimate(scores[:, None])[:3]))
    return FinalScore(iqm=iqm, low=low, high=high, scores=_listed(scores), complete=sum(e.complete for e in group))


def _listed(values: np.ndarray) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
