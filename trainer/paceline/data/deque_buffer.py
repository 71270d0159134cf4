"""A buffer of arbitrary Python objects."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.arguments import positive
from paceline.data.buffer import Buffer, Row, Seed
from paceline.data.hooks import BLANK
from paceline.data.stores import ObjectStore
from paceline.data.table import Table


class DequeBuffer(Buffer[list[Any]]):
    """Holds any objects, by reference. `sample` returns a list of `Row`; with `groupby`, a list of such lists."""

    def __init__(self, size: int, seed: Seed = None) -> None:
        size = positive(size, "size")
        super().__init__(Table(size, partial(ObjectStore, size), keep_objects=True), seed)

    def push(self, data: Any, meta: Mapping[str, Any] | None = None) -> Row:
        """Add one row, and return what was given together with its index."""
        return Row(data, self._table.push(data, meta), dict(meta or ()))

    def extend(
        self, rows: Iterable[Any], meta: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None
    ) -> np.ndarray:
        """Add several rows, and return their indices. `meta` is a dict for each row, or one dict of columns."""
        if isinstance(rows, Mapping):
            raise TypeError("DequeBuffer.extend takes a list of rows. For a SampleBatch, pass batch.rows().")
        if isinstance(meta, Sequence):
            keys = dict.fromkeys(key for row_meta in meta for key in row_meta)
            meta = {key: arrays.object_array([row_meta.get(key) for row_meta in meta]) for key in keys}
        return self._table.extend(list(rows), meta)

    def _package(
        self, data: Any, index: np.ndarray, meta: dict[str, np.ndarray], groups: list[np.ndarray] | None
    ) -> list[Any]:
        rows = self._as_rows(data, index, meta)
        if groups is None:
            return rows
        remaining = iter(rows)
        return [[Row(None, BLANK, {}) if slot == BLANK else next(remaining) for slot in group] for group in groups]
