"""The load that a recipe puts on each rank, worked out by the function that the workers use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paceline.dispatch import plan
from paceline.spec.recipes import PRESETS, Recipe
from paceline_server.dispatch_modes.models import DEFAULT

# More micro-batches than this would be slivers, so the rank is drawn as one bar.
MAX_SEGMENTS = 24


@dataclass(frozen=True)
class Rank:
    rows: int
    tokens: int
    padding: int
    load: int
    segments: list[int]
    """The load of each micro-batch, without padding."""

    @property
    def padding_load(self) -> int:
        return self.load - sum(self.segments)


@dataclass(frozen=True)
class Split:
    ranks: list[Rank]
    calls: int = 0
    refusal: str = ""

    @property
    def heaviest(self) -> int:
        return max((rank.load for rank in self.ranks), default=0)


def _split(lengths: NDArray, loads: NDArray, groups: NDArray, world_size: int, recipe: Recipe) -> Split:
    try:
        division = plan(lengths, groups, world_size, recipe)
    except ValueError as error:
        return Split([], refusal=str(error))
    calls = len(division.micro_batches[0])
    ranks = []
    for rank, (rows, tokens, padding) in enumerate(np.array(division.loads, dtype=int).tolist()):
        parts = zip(division.micro_batches[rank], division.is_padding[rank], strict=True)
        segments = [int(loads[part[~is_padding]].sum()) for part, is_padding in parts if len(part)]
        load = int(loads[division.indices[rank]].sum())
        ranks.append(Rank(rows, tokens, padding, load, segments if calls <= MAX_SEGMENTS else [sum(segments)]))
    return Split(ranks, calls)


def compare(recipe: Recipe, lengths: NDArray, groups: NDArray, world_size: int) -> dict[str, Any]:
    """Return the context that draws `recipe` beside the default one, on one scale."""
    squared = recipe.balance_by == "tokens_squared"
    loads = lengths**2 if squared else lengths
    even = loads.sum() / world_size
    splits = {
        title: _split(lengths, loads, groups, world_size, one)
        for title, one in (("This mode", recipe), ("The default recipe", PRESETS[DEFAULT]))
    }
    scale = max(split.heaviest for split in splits.values())
    return {
        "sides": [(title, split, 100 * (split.heaviest / even - 1)) for title, split in splits.items()],
        "unit": "tokens squared" if squared else "tokens",
        "scale": scale,
        "even": even / scale,
        "rows": len(lengths),
        "shortest": lengths.min(),
        "longest": lengths.max(),
    }
