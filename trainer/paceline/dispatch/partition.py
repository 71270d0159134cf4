"""Which rows go to which rank: a pure function of lengths, groups, world size and recipe."""

import heapq
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paceline.spec.recipes import Recipe

Indices = NDArray[np.intp]
Costs = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Units per rank that are placed one by one. Each of the rest weighs less than 1/256 of a rank's fair share.
PLACED_SINGLY = 256
# Units per rank up to which a split is improved by exchanges, which take quadratic time.
EXCHANGED_UP_TO = 32


@dataclass(frozen=True)
class Plan:
    """A division of rows: `np.concatenate(indices)[inverse]` counts 0, 1, 2, ...

    `indices[rank]` are a rank's rows, padding included, and `micro_batches[rank]` are the same cut into calls. Every
    rank has the same number of calls, some perhaps empty, so that each can join every collective. `is_padding`
    has the shape of `micro_batches`. `loads[rank]` counts a rank's real rows, their tokens, and its rows of padding.
    """

    indices: list[Indices]
    inverse: Indices
    micro_batches: list[list[Indices]]
    is_padding: list[list[Mask]]
    loads: Costs


def plan(lengths: ArrayLike, groups: ArrayLike | None, world_size: int, recipe: Recipe) -> Plan:
    """Divide rows among ranks. `lengths` holds each row's tokens, and `groups` its label for `keep_together`.

    Rows that stay together form a unit. Within a call, rows keep their order.
    """
    tokens = np.asarray(lengths, dtype=np.float64)
    if tokens.ndim != 1 or not np.all((tokens >= 0) & (tokens < np.inf)):
        raise ValueError("lengths: expected one finite, non-negative number per row.")
    if world_size < 1:
        raise ValueError(f"world_size: expected at least 1, got {world_size}.")
    count = len(tokens)
    unit = _units(count, groups, recipe)
    owner = _assign(unit, tokens, world_size, recipe)

    rows = np.arange(count)
    rows_per_rank = np.bincount(owner[unit], minlength=world_size)
    tokens_per_rank = np.bincount(owner[unit], tokens, minlength=world_size)
    missing = rows_per_rank.max() - rows_per_rank
    if missing.any() and recipe.remainder == "error":
        raise ValueError(
            f"{count} rows fall on {world_size} ranks as {rows_per_rank.tolist()}, and the recipe's remainder is "
            "'error'. Change the batch size, or use remainder 'uneven'."
        )
    if missing.any() and recipe.remainder == "pad":
        # Padding repeats the cheapest row. It never meets keep_together, so each row is a unit.
        rows = np.append(rows, np.full(missing.sum(), tokens.argmin()))
        owner = np.append(owner, np.repeat(np.arange(world_size), missing))
        unit = np.arange(len(rows))

    step = _steps(np.bincount(unit, tokens[rows]), owner, world_size, recipe.micro_batch_tokens)
    steps = int(step.max(initial=0)) + 1
    call = (owner * steps + step)[unit]
    # numpy sorts small integers by radix, in linear time.
    order = np.argsort(call.astype(np.min_scalar_type(world_size * steps)), kind="stable")
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    rows = rows[order]
    bounds = [0, *np.bincount(call, minlength=world_size * steps).cumsum().tolist()]

    def by_call(values: NDArray) -> list[list[NDArray]]:
        calls = [values[start:stop] for start, stop in pairwise(bounds)]
        return [calls[rank * steps : (rank + 1) * steps] for rank in range(world_size)]

    return Plan(
        indices=[rows[start:stop] for start, stop in pairwise(bounds[::steps])],
        inverse=position[:count],
        micro_batches=by_call(rows),
        is_padding=by_call(order >= count),
        loads=np.column_stack([rows_per_rank, tokens_per_rank, missing * (recipe.remainder == "pad")]),
    )


def _units(count: int, groups: ArrayLike | None, recipe: Recipe) -> Indices:
    """Return each row's unit. Units are numbered in order of first appearance."""
    if recipe.keep_together == "none":
        return np.arange(count)
    if groups is None or np.shape(groups) != (count,):
        raise ValueError(f"groups: keep_together '{recipe.keep_together}' needs a label for each of {count} rows.")
    _, first_row, label = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    return first_row.argsort().argsort()[label]


def _assign(unit: Indices, tokens: Costs, world_size: int, recipe: Recipe) -> Indices:
    """Return each unit's rank."""
    sizes = np.bincount(unit)
    if recipe.split == "round_robin":
        return np.arange(len(sizes)) % world_size
    if recipe.split == "contiguous":
        each, extra = divmod(len(unit), world_size)
        return _fill(sizes, each + (np.arange(world_size) < extra))
    power = {"rows": 0, "tokens": 1, "tokens_squared": 2}[recipe.balance_by]
    costs = np.bincount(unit, tokens**power).astype(np.float64)
    equal_counts = recipe.remainder != "uneven"
    order = np.argsort(-costs)
    costs = costs[order]
    ranks = _snake(len(costs), world_size) if equal_counts else _lightest_first(costs, world_size)
    if 0 < len(costs) <= EXCHANGED_UP_TO * world_size:
        ranks = _exchange(costs, ranks, world_size, allow_moves=not equal_counts)
    owner = np.empty_like(ranks)
    owner[order] = ranks
    return owner


def _fill(costs: NDArray, room: NDArray) -> Indices:
    """Pour units into the ranks in order, moving on when a rank's `room` is used up."""
    return np.searchsorted(room.cumsum()[:-1], costs.cumsum() - costs, side="right")


def _snake(count: int, world_size: int) -> Indices:
    """Deal units to ranks 0, 1, ..., n, n, ..., 1, 0, and so on."""
    lap, seat = np.divmod(np.arange(count), world_size)
    return np.where(lap % 2, world_size - 1 - seat, seat)


def _lightest_first(costs: Costs, world_size: int) -> Indices:
    """Give each unit to the lightest rank so far, then level the ranks with the small ones. `costs` descend."""
    large, small = np.split(costs, [PLACED_SINGLY * world_size])
    ranks = np.empty(len(large), dtype=np.intp)
    lightest = [(0.0, rank) for rank in range(world_size)]
    for index, cost in enumerate(large.tolist()):
        load, rank = lightest[0]
        heapq.heapreplace(lightest, (load + cost, rank))
        ranks[index] = rank
    loads = np.bincount(ranks, large, minlength=world_size)
    # The level that the small units reach, like water, which leaves the ranks above it dry.
    level = np.min((np.sort(loads).cumsum() + small.sum()) / np.arange(1, world_size + 1))
    return np.append(ranks, _fill(small, np.maximum(level - loads, 0)))


def _exchange(costs: Costs, ranks: Indices, world_size: int, allow_moves: bool) -> Indices:
    """Lighten the heaviest rank by the best swap of two units, again and again."""
    count = len(costs)
    good_enough = 1.002 * max(costs.sum() / world_size, costs.max())
    if allow_moves:
        # A move is a swap with a unit that costs nothing.
        costs, ranks = np.append(costs, np.zeros(world_size)), np.append(ranks, np.arange(world_size))
    for _ in range(8 * world_size):
        loads = np.bincount(ranks, costs, minlength=world_size)
        heaviest = loads.max()
        if heaviest <= good_enough:
            break
        own = np.flatnonzero(ranks == loads.argmax())
        shift = costs[own, None] - costs
        peak = np.maximum(heaviest - shift, loads[ranks] + shift)
        if peak.min() >= heaviest:
            break
        give, take = divmod(int(peak.argmin()), len(costs))
        ranks[[own[give], take]] = ranks[[take, own[give]]]
    return ranks[:count]


def _steps(tokens: NDArray, owner: Indices, world_size: int, budget: int | None) -> Indices:
    """Return the micro-batch of each unit within its rank. A unit over the budget goes alone."""
    step = np.zeros_like(owner)
    if budget is None:
        return step
    for rank in range(world_size):
        own = np.flatnonzero(owner == rank)
        ends = tokens[own].cumsum()
        first_left_out = np.searchsorted(ends, ends - tokens[own] + budget, side="right").tolist()
        opens = np.zeros(len(own), dtype=np.intp)
        start = 0
        while start < len(own):
            opens[start] = 1
            start = max(first_left_out[start], start + 1)
        step[own] = opens.cumsum() - 1
    return step
