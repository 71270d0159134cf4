"""Tune's `{grid_search: [...]}` as a sweep.

Every point of the grid is translated whole, and the sweep is over what then differs. A key's counterpart may thus have
other units, or depend on other keys.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

from paceline.importing.draft import Draft, Fate, Given, nest, shown
from paceline.spec import SpecError
from paceline.spec.sweeps import MAX_RUNS

Values = dict[str, Any]
_ABSENT = object()
_REQUIRED = ("algorithm", "env")


def _is_grid(value: Any) -> bool:
    return isinstance(value, dict) and "grid_search" in value


def _choices(path: str, value: Any) -> list[Any]:
    """Return what a value may be. A grid may also lie inside it, as in env_config."""
    if _is_grid(value):
        if len(value) > 1 or not isinstance(value["grid_search"], list) or not value["grid_search"]:
            raise SpecError.at(path, "should be {grid_search: [...]}, with at least one value.")
        return value["grid_search"]
    if isinstance(value, dict):
        inner = _product((f"{path}.{key}", item) for key, item in value.items())
        return [dict(zip(value, point, strict=True)) for point in inner]
    if isinstance(value, list):
        return [list(point) for point in _product((f"{path}.{i}", item) for i, item in enumerate(value))]
    return [value]


def _product(values: Iterable[tuple[str, Any]]) -> list[tuple[Any, ...]]:
    choices = [_choices(path, value) for path, value in values]
    if (count := math.prod(map(len, choices))) > MAX_RUNS:
        raise SpecError.at("grid_search", f"makes {count} runs, and the limit is {MAX_RUNS}.")
    return list(itertools.product(*choices))


def _distinct(items: Iterable[Any]) -> list[Any]:
    found: list[Any] = []
    for item in items:
        if item not in found:
            found.append(item)
    return found


def _axes(points: list[Values]) -> dict[str, list[Any]]:
    paths = dict.fromkeys(path for point in points for path in point)
    columns = {path: _distinct(point.get(path, _ABSENT) for point in points) for path in paths}
    return {path: values for path, values in columns.items() if len(values) > 1}


def _as_sweep(points: list[Values]) -> dict[str, list[Any]] | None:
    """Return a grid that gives just these points. Values that move together are swept as their whole section."""
    points = _distinct(points)
    sections = sorted({path.partition(".")[0] for path in _axes(points) if "." in path})
    for count in range(len(sections) + 1):
        for whole in itertools.combinations(sections, count):
            lifted = [
                {path: value for path, value in point.items() if path.partition(".")[0] not in whole}
                | {section: nest(point).get(section, {}) for section in whole}
                for point in points
            ]
            axes = _axes(lifted)
            if math.prod(map(len, axes.values())) == len(points) and all(_ABSENT not in x for x in axes.values()):
                return axes
    return None


def _write_sweep(draft: Draft, sweep: dict[str, list[Any]], keys: list[str]) -> None:
    for path, values in sweep.items():
        replaced = [own for own in draft.values if f"{own}.".startswith(f"{path}.")]
        note = f"a sweep over {path}: {shown(values)}"
        for key in {key for own in replaced for key in draft.sources[own]} & set(keys):
            if draft.fates[key][0] is Fate.MAPPED:
                draft.fates[key] = Fate.MAPPED, note
        if path.partition(".")[0] not in _REQUIRED:
            draft.values = {own: value for own, value in draft.values.items() if own not in replaced}
    if seeds := sweep.pop("seed", None):
        draft.values["seeds"] = seeds
    if sweep:
        draft.values["sweep"] = sweep


def over_grid(given: list[Given], translate: Callable[[list[Given]], Draft]) -> Draft:
    """Return one draft for all the points of the grid, if there is one."""
    grid = _product(given)
    drafts = [translate([Given(one.spelling, x) for one, x in zip(given, point, strict=True)]) for point in grid]
    draft, first = drafts[0], grid[0]
    for other in drafts[1:]:
        draft.include(other)
    varied = [i for i in range(len(given)) if any(point[i] != first[i] for point in grid)]

    def keys_at(i: int) -> list[str]:
        return [key for key, one in draft.given.items() if f"{one.spelling}.".startswith(f"{given[i].spelling}.")]

    # Take in one grid after another. One that cannot be swept together with those before keeps its first value.
    held, sweep = set(varied), {}
    for i in varied:
        free = [all(point[other] == first[other] for other in held - {i}) for point in grid]
        if (found := _as_sweep([one.values for one in itertools.compress(drafts, free)])) is None:
            draft.refuse("its values change several sections at once, so only the first can be kept", *keys_at(i))
        else:
            held, sweep = held - {i}, found
    _write_sweep(draft, sweep, [key for i in varied for key in keys_at(i)])
    return draft
