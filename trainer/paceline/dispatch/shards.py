"""How a `SampleBatch` is cut for workers. In a batch with `seq_lens`, a whole sequence counts as one row."""

from functools import lru_cache
from typing import Any

import numpy as np

from paceline.data import SampleBatch
from paceline.data.arrays import to_numpy
from paceline.dispatch.futures import Deferred
from paceline.dispatch.partition import Indices, Mask, Plan, plan
from paceline.spec.recipes import Recipe

# Under remainder "pad", every shard has this boolean column: true in the rows that only fill it up.
IS_PADDING = "is_padding"
TOKEN_COLUMNS = (SampleBatch.SEQ_LENS, "lengths", "attention_mask", SampleBatch.ATTENTION_MASKS)
LABEL_COLUMNS = {"group": "group_id", "episode": SampleBatch.EPS_ID}


class Shard(Deferred):
    """Some rows of a batch. On either backend the worker gets a copy of its own, which it may change."""

    def __init__(self, batch: SampleBatch, rows: Indices, is_padding: Mask | None) -> None:
        self._batch = batch
        self._rows = rows
        self._is_padding = is_padding

    def result(self) -> SampleBatch:
        return self._marked(_take(self._batch, self._rows))

    def __reduce__(self) -> tuple[Any, ...]:
        # Copied on arrival, because arrays in Ray's object store are read-only.
        return SampleBatch.copy, (self._marked(select(self._batch, self._rows)),)

    def _marked(self, shard: SampleBatch) -> SampleBatch:
        if self._is_padding is not None:
            shard[IS_PADDING] = self._is_padding.repeat(_widths(shard) if shard.SEQ_LENS in shard else 1)
        return shard


def count(batch: SampleBatch) -> int:
    return len(_column(batch, batch.SEQ_LENS)) if batch.SEQ_LENS in batch else len(batch)


def select(batch: SampleBatch, rows: Indices) -> SampleBatch:
    """Return these rows, as a view where that is possible."""
    if len(rows) and batch.SEQ_LENS not in batch and (rows[1:] - rows[:-1] == 1).all():
        return batch[int(rows[0]) : int(rows[-1]) + 1]
    return _take(batch, rows)


def plan_batch(batch: SampleBatch, world_size: int, recipe: Recipe) -> Plan:
    """Plan with the lengths and labels that the batch's own columns give."""
    if recipe.keep_together != "none" or not batch.keys().isdisjoint(TOKEN_COLUMNS):
        return plan(_tokens(batch), _labels(batch, recipe), world_size, recipe)
    return _plan_by_count(count(batch), world_size, recipe)


@lru_cache(maxsize=16)
def _plan_by_count(rows: int, world_size: int, recipe: Recipe) -> Plan:
    return plan(np.ones(rows), None, world_size, recipe)


def _tokens(batch: SampleBatch) -> np.ndarray:
    for name in TOKEN_COLUMNS:
        if name in batch:
            column = _column(batch, name)
            return column.sum(axis=tuple(range(1, column.ndim)))
    return np.ones(len(batch))


def _labels(batch: SampleBatch, recipe: Recipe) -> np.ndarray | None:
    if recipe.keep_together == "none":
        return None
    name = LABEL_COLUMNS[recipe.keep_together]
    if name not in batch:
        raise ValueError(f"keep_together '{recipe.keep_together}' needs a column {name}, but got {batch!r}.")
    labels = _column(batch, name)
    if batch.SEQ_LENS not in batch:
        return labels
    widths = _widths(batch)
    return labels[widths.cumsum() - widths]


def _widths(batch: SampleBatch) -> Indices:
    """Return how many entries of a column each sequence takes."""
    return np.maximum(_column(batch, batch.SEQ_LENS), batch.padded_to).astype(np.intp)


def _take(batch: SampleBatch, rows: Indices) -> SampleBatch:
    return batch.take_sequences(rows) if batch.SEQ_LENS in batch else batch.take(rows)


def _column(batch: SampleBatch, name: str) -> np.ndarray:
    # Past the batch's own lookup, which would record an access on the caller's batch.
    return to_numpy(dict.__getitem__(batch, name))
