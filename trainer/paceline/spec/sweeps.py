"""The settings that a sweep tries, and how successive halving chooses among them."""

import itertools
import math
import random
import reprlib
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, PlainSerializer, PlainValidator, TypeAdapter, model_validator

from paceline.spec.errors import Problem, SpecError
from paceline.spec.fields import AnyCase, Count, Integer, Number, Positive, PositiveCount, Section
from paceline.spec.sections import Stop

MAX_RUNS = 256
_DRAWS_PER_SAMPLE = 50
"""How hard to look for a setting that has not been drawn yet."""

Point = dict[str, Any]
"""A value for each dotted key."""
Rung = dict[str, int]
"""Where runs are judged, as a `stop`: so many env_steps, or so many iterations."""
Values = Annotated[list[JsonValue], Field(min_length=1)]


def _pair(value: Any) -> Any:
    if value is not None and not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError(f"should be [low, high], got {reprlib.repr(value)}.")
    return value


Pair = BeforeValidator(_pair)


class Distribution(Section):
    """Where random search draws a key's values from. Give one of these."""

    uniform: Annotated[list[Number] | None, Pair] = Field(None, description="[low, high]")
    log_uniform: Annotated[list[Positive] | None, Pair] = Field(None, description="Each factor of ten is as likely.")
    integer: Annotated[list[Integer] | None, Pair] = Field(None, description="[low, high], both included")
    choice: Values | None = Field(None, description="Values that are each as likely.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"should name one of {', '.join(Distribution.model_fields)}.")
        bounds = self.uniform or self.log_uniform or self.integer
        if bounds and not 0 < bounds[1] - bounds[0] < math.inf:
            raise ValueError(f"should be [low, high] with low below high, got {bounds}.")
        return self

    def draw(self, share: float) -> Any:
        """Return the value that lies at `share`, from 0 up to 1, of the distribution."""
        if self.choice:
            return self.choice[int(share * len(self.choice))]
        if self.integer:
            return self.integer[0] + int(share * (self.integer[1] - self.integer[0] + 1))
        low, high = self.uniform or self.log_uniform or (0, 1)
        value = low + share * (high - low) if self.uniform else low ** (1 - share) * high**share
        # Rounded, because people read these in names, and type them in again.
        scale = high - low if self.uniform else min(value, high - low)
        return min(max(round(value, 3 - math.floor(math.log10(scale))), low), high)


def _axis(value: Any) -> list[JsonValue] | Distribution:
    if isinstance(value, dict | Distribution):
        return Distribution.model_validate(value)
    if not isinstance(value, list | tuple):
        raise ValueError(f"should be a list of values, or such as {{uniform: [0, 1]}}, got {reprlib.repr(value)}.")
    return TypeAdapter(Values).validate_python(value)


Axis = Annotated[
    list[JsonValue] | Distribution,
    PlainValidator(_axis, json_schema_input_type=Values | Distribution),
    PlainSerializer(lambda axis: axis if isinstance(axis, list) else axis.model_dump(exclude_none=True), Any),
]


class Halving(Section):
    """At each rung every run waits, and only the best settings go on."""

    factor: PositiveCount = Field(3, gt=1, le=MAX_RUNS, description="One setting in so many goes on, so much further.")
    first: PositiveCount | None = Field(
        None, description="The first rung, in the stop's env_steps or iterations. Null: by the number of settings."
    )
    metric: str | None = Field(None, min_length=1, max_length=200, description="Null: each run's score.")
    goal: Annotated[Literal["max", "min"], AnyCase] = Field(
        "max", description="Whether more of the metric is better, or less."
    )

    def rungs(self, stop: Stop, settings: int) -> list[Rung]:
        unit, budget = ("env_steps", stop.env_steps) if stop.env_steps else ("iterations", stop.iterations or 0)
        rounds = next(n for n in itertools.count(1) if self.factor ** (n + 1) > settings)
        if self.first:
            counts = [self.first * self.factor**n for n in range(budget.bit_length())]
        else:
            counts = [budget // self.factor**n for n in range(rounds, 0, -1)]
        return [{unit: count} for count in counts if 0 < count < budget]

    def verdicts(
        self, run_points: Sequence[Point], run_scores: Sequence[float | None], metric: str, rung: Rung
    ) -> list[str | None]:
        """Return why each run stops here, or None if it goes on.

        A setting counts with the mean of its seeds, and comes last if one has no score. Those that tie share a fate.
        """
        if not (settings := by_setting(run_points)):
            return []
        scores = [[run_scores[run] for run in runs] for runs in settings]
        sign = 1 if self.goal == "max" else -1
        means = [-math.inf if None in seeds else sign * fmean(x or 0 for x in seeds) for seeds in scores]
        bar = sorted(means, reverse=True)[math.ceil(len(means) / self.factor) - 1]
        goes_on = [mean >= bar and (mean > -math.inf or max(means) == -math.inf) for mean in means]
        last_kept = sign * min(itertools.compress(means, goes_on))

        def reason(mean: float, seeds: int) -> str:
            if mean == -math.inf:
                return f"a seed of this setting failed or had no {metric}"
            return (
                f"this setting's {metric} was {sign * mean:.4g}{f' over {seeds} seeds' if seeds > 1 else ''}, "
                f"and the best {sum(goes_on)} of {len(means)} had {last_kept:.4g} or {'more' if sign > 0 else 'less'}"
            )

        stopped = {
            run: f"Stopped by successive halving at {describe(rung)}: {reason(mean, len(runs))}."
            for kept, mean, runs in zip(goes_on, means, settings, strict=True)
            for run in runs
            if not kept
        }
        return [stopped.get(run) for run in range(len(run_points))]


def reaches(env_steps: int, iterations: int, rung: Rung | None) -> bool:
    return any((env_steps if unit == "env_steps" else iterations) >= count for unit, count in (rung or {}).items())


def unjudged(metric: str, rung: Rung) -> str:
    return f"Successive halving stopped nothing at {describe(rung)}: no setting had reported {metric} on all its seeds."


def describe(rung: Rung) -> str:
    [(unit, count)] = rung.items()
    return f"{count:,} {unit.replace('_', ' ')}"


def _switch(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


class Search(Section):
    """How a sweep goes through its settings."""

    samples: PositiveCount | None = Field(None, le=MAX_RUNS, description="Draws from the sweep's distributions.")
    seed: Count = Field(0, description="Fixes the draws.")
    halving: Annotated[Halving | None, BeforeValidator(_switch)] = Field(
        None, description="Stop poor settings early. true takes the defaults."
    )

    def rungs(self, stop: Stop, run_points: Sequence[Point]) -> list[Rung]:
        settings = len(by_setting(run_points))
        return self.halving.rungs(stop, settings) if self.halving and settings > 1 else []


Sweep = Mapping[str, list[JsonValue] | Distribution]


def _samples(sweep: Sweep, search: Search) -> list[Point]:
    """Return different draws from the distributions: as many as were asked for, or all that there are."""
    # A generator for each key, and only its `random`, which Python keeps the same from version to version.
    drawn = {
        key: (axis, random.Random(f"{search.seed} {key}"))
        for key, axis in sweep.items()
        if isinstance(axis, Distribution)
    }
    samples: list[Point] = []
    for _ in range(_DRAWS_PER_SAMPLE * (wanted := search.samples or 1)):
        sample = {key: axis.draw(generator.random()) for key, (axis, generator) in drawn.items()}
        if sample not in samples:
            samples.append(sample)
        if len(samples) == wanted:
            break
    return samples


def points(sweep: Sweep, search: Search, seeds: Sequence[int] | None) -> list[Point]:
    """Return each sample at each point of the grid, with each seed."""
    grid: dict[str, Sequence[Any]] = {key: axis for key, axis in sweep.items() if isinstance(axis, list)}
    grid |= {"seed": seeds} if seeds else {}
    samples = _samples(sweep, search)
    if (count := len(samples) * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise SpecError.at("sweep" if sweep else "seeds", f"makes {count} runs, and the limit is {MAX_RUNS}.")
    return [
        sample | dict(zip(grid, values, strict=True))
        for sample in samples
        for values in itertools.product(*grid.values())
    ]


def agreed(documents: Sequence[dict[str, Any]], given: dict[str, Any], sections: bool = True) -> dict[str, Any]:
    """Return `given` with each value on which the runs' documents agree, at the top or within a section."""
    merged = {}
    for key in documents[0] | given:
        values, own = [document.get(key, ...) for document in documents], given.get(key) or {}
        if values[0] is not ... and values.count(values[0]) == len(values):
            merged[key] = values[0]
        elif sections and all(isinstance(value, dict) for value in (own, *values)):
            merged[key] = agreed(values, own, sections=False)
        elif key in given:
            merged[key] = given[key]
    return merged


def by_setting(run_points: Sequence[Point]) -> list[list[int]]:
    """Return the positions of the runs that differ only in their seed."""
    return [
        [i for i, other in enumerate(run_points) if other == point]
        for first, point in enumerate(run_points)
        if run_points.index(point) == first
    ]


def problems(sweep: Sweep, search: Search, stop: Stop) -> list[Problem]:
    found, at_random = [], any(isinstance(axis, Distribution) for axis in sweep.values())
    if at_random and not search.samples:
        found.append(Problem("search.samples", "is required: it says how often to draw from the distributions."))
    if search.samples and not at_random:
        found.append(Problem("search.samples", "has nothing to draw. A list is a grid: write {choice: [...]} for it."))
    if search.halving and not sweep.keys() - {"seed"}:
        found.append(Problem("search.halving", "chooses among the settings of a sweep, and there is none."))
    if search.halving and not (budget := stop.env_steps or stop.iterations):
        found.append(Problem("search.halving", "needs stop.env_steps or stop.iterations, to place its rungs by."))
    elif search.halving and not search.halving.rungs(stop, MAX_RUNS):
        found.append(Problem("search.halving", f"has no rung before the stop at {budget:,}. Lower first or factor."))
    return found
