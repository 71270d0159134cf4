"""A buffer of preallocated arrays, on the CPU or a GPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.arguments import positive
from paceline.data.buffer import Buffer, Seed
from paceline.data.columnwise import select
from paceline.data.hooks import BLANK, NO_SLOTS
from paceline.data.sample_batch import SampleBatch
from paceline.data.stores import ColumnStore
from paceline.data.table import Table


@dataclass(slots=True, eq=False)
class Drawn:
    """Rows drawn from a `ColumnBuffer`. They are copies, which later writes leave alone."""

    data: SampleBatch
    index: np.ndarray
    meta: dict[str, np.ndarray]
    group_sizes: np.ndarray | None = None
    """With `groupby`, the rows in each group. The groups lie end to end."""

    def __len__(self) -> int:
        return len(self.index)

    def groups(self) -> list["Drawn"]:
        if self.group_sizes is None:
            raise ValueError("this sample has no groups: it was drawn without groupby")
        spans = [slice(*ends) for ends in pairwise([0, *self.group_sizes.cumsum()])]
        return [Drawn(SampleBatch.wrap(select(self.data, at)), self.index[at], select(self.meta, at)) for at in spans]


class ColumnBuffer(Buffer[Drawn]):
    """Holds rows that have the columns, shapes and types of the first ones. Equal image frames are stored once.

    With a `device`, numeric columns are kept there and drawn as tensors. Without one, each column is drawn in the
    form in which it first came. Indices and meta are always numpy arrays.
    """

    def __init__(self, size: int, seed: Seed = None, device: Any = None) -> None:
        size = positive(size, "size")
        if device is not None:
            try:
                device = str(arrays.to_tensor(0, device).device)
            except (AssertionError, RuntimeError) as error:
                raise ValueError(f"cannot keep a buffer on device {device!r}: {error}") from None
        super().__init__(Table(size, partial(ColumnStore, size, device), keep_objects=False), seed)

    def push(self, data: Mapping[str, Any], meta: Mapping[str, Any] | None = None) -> int:
        """Add one row, and return its index."""
        return self._table.push(data, meta)

    def extend(self, batch: Mapping[str, Any], meta: Mapping[str, Any] | None = None) -> np.ndarray:
        """Add rows, and return their indices. Each entry of `meta` is an array, or one value for all the rows."""
        return self._table.extend(batch, meta)

    def _package(
        self, data: Any, index: np.ndarray, meta: dict[str, np.ndarray], groups: list[np.ndarray] | None
    ) -> Drawn:
        if groups is None:
            return Drawn(data, index, meta)
        filled = np.concatenate([NO_SLOTS, *groups]) != BLANK
        if not filled.all():
            add_blanks = partial(arrays.spread, rows=np.flatnonzero(filled), count=len(filled))
            data, meta = SampleBatch.wrap(arrays.map_leaves(add_blanks, data)), arrays.map_leaves(add_blanks, meta)
            index = np.where(filled, add_blanks(index), BLANK)
        return Drawn(data, index, meta, np.array([len(group) for group in groups], np.int64))
