"""The functions behind the built-in dispatch modes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from paceline.data import SampleBatch
from paceline.dispatch import shards
from paceline.dispatch.partition import Plan
from paceline.spec.recipes import Recipe

Dealt = tuple[list[Any], dict[str, Any]]


@dataclass
class Call:
    """One call to a group, which a mode's two functions get as their first argument.

    `shards` is how many times the method runs: once per rank, unless the dispatch function changes it. Shards are
    spread over the ranks in order, so a single one goes to rank 0, and with two per rank the first two do.
    """

    method: str
    world_size: int
    recipe: Recipe
    shards: int
    plan: Plan | None = None

    def deal(
        self, dispatch_fn: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> list[tuple[int, list[Any], dict[str, Any]]]:
        """Return the rank, `args` and `kwargs` of each shard."""
        args, kwargs = dispatch_fn(self, *args, **kwargs)
        for name, values in (*enumerate(args), *kwargs.items()):
            if not isinstance(values, list | tuple) or len(values) != self.shards:
                found = f"{len(values)} items" if isinstance(values, list | tuple) else type(values).__name__
                raise ValueError(
                    f"{self.method}: argument {name} must be a list with an item for each of {self.shards} ranks, "
                    f"got {found}."
                )
        return [
            (
                shard * self.world_size // self.shards,
                [values[shard] for values in args],
                {name: values[shard] for name, values in kwargs.items()},
            )
            for shard in range(self.shards)
        ]


def broadcast(call: Call, /, *args: Any, **kwargs: Any) -> Dealt:
    """Give every rank every argument, whole."""
    return _each(lambda value: [value] * call.shards, args, kwargs)


def scatter(call: Call, /, *args: Any, **kwargs: Any) -> Dealt:
    """Give each rank its own item of every argument."""
    return list(args), kwargs


def to_rank_zero(call: Call, /, *args: Any, **kwargs: Any) -> Dealt:
    call.shards = 1
    return broadcast(call, *args, **kwargs)


def split_batches(call: Call, /, *args: Any, **kwargs: Any) -> Dealt:
    """Divide every `SampleBatch` as the recipe divides the first, and give every rank the other arguments."""
    batches = [value for value in (*args, *kwargs.values()) if isinstance(value, SampleBatch)]
    if not batches:
        raise TypeError(f"{call.method}: expected a SampleBatch to split among the arguments.")
    counts = [shards.count(batch.validate()) for batch in batches]
    if len(set(counts)) > 1:
        raise ValueError(f"{call.method}: batches that are split together need the same length, got {counts}.")
    call.plan = shards.plan_batch(batches[0], call.world_size, call.recipe)
    parts = [
        (rows, is_padding if call.recipe.remainder == "pad" else None)
        for rows, is_padding in zip(chain(*call.plan.micro_batches), chain(*call.plan.is_padding), strict=True)
    ]
    call.shards = len(parts)
    return _each(
        lambda value: [shards.Shard(value, *part) if isinstance(value, SampleBatch) else value for part in parts],
        args,
        kwargs,
    )


def split_batches_after_function(call: Call, /, *args: Any, **kwargs: Any) -> Dealt:
    if not (args and callable(args[0])):
        raise TypeError(f"{call.method}: expected a function as the first argument.")
    return split_batches(call, *args, **kwargs)


def as_list(call: Call, results: list[Any]) -> list[Any]:
    return results


def from_rank_zero(call: Call, results: list[Any]) -> Any:
    return results[0]


def join_batches(call: Call, results: list[Any]) -> SampleBatch | None:
    """Put the ranks' rows back in the caller's order, without padding."""
    if all(result is None for result in results):
        return None
    if call.plan is None:
        raise TypeError(f"{call.method}: this mode joins batches, but its dispatch function split none.")
    sent = [(rank, len(rows)) for rank, parts in enumerate(call.plan.micro_batches) for rows in parts]
    for (rank, count), result in zip(sent, results, strict=True):
        if not isinstance(result, SampleBatch):
            raise TypeError(f"{call.method}: rank {rank} returned {type(result).__name__}, not a SampleBatch.")
        if shards.count(result.validate()) != count:
            raise ValueError(
                f"{call.method}: rank {rank} got {count} rows and returned {shards.count(result)}. "
                "With seq_lens, a sequence counts as one row."
            )
    # What a worker makes of no rows often has the wrong shape or dtype.
    joined = SampleBatch.concat_samples([result for result in results if len(result)] or results[:1])
    ordered = shards.select(joined, call.plan.inverse)
    if call.recipe.remainder == "pad":
        ordered.pop(shards.IS_PADDING, None)
    return ordered


def _each(deal: Callable[[Any], list[Any]], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Dealt:
    return [deal(value) for value in args], {name: deal(value) for name, value in kwargs.items()}
