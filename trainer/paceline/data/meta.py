"""What a buffer knows about each row besides its payload, as one array per key."""

from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.ledger import Slots


class MetaTable:
    """Columns that appear when first written, and widen to fit their values.

    Where a row was given no value, a float column holds NaN. Any other column becomes one of objects, and holds None.
    """

    def __init__(self, capacity: int, keep_objects: bool) -> None:
        self.columns: dict[str, np.ndarray] = {}
        self._capacity = capacity
        self._keep_objects = keep_objects

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def prepare(self, meta: Any, count: int) -> dict[str, np.ndarray]:
        """Return an array of `count` rows for each key. A single value stands for every row."""
        prepared = {}
        for key, given in arrays.as_dict(meta, "meta").items():
            values = given if type(given) is np.ndarray else arrays.to_numpy(given)
            if values.dtype.kind not in "biufO":
                values = values.astype(object)
            if not values.ndim:
                values = values.repeat(count)
            if len(values) != count:
                raise ValueError(f"meta {key!r} has {len(values)} values for {count} rows")
            if values.ndim > 1 and (self._keep_objects or values.size == count):
                values = values.reshape(count) if values.size == count else arrays.object_array(list(values))
            if key in self.columns and values.shape[1:] != (shape := self.columns[key].shape[1:]):
                raise ValueError(f"meta {key!r} holds rows of shape {shape}, not {values.shape[1:]}")
            prepared[key] = values
        return prepared

    def write(self, slots: Slots, meta: dict[str, np.ndarray], whole_buffer: bool) -> None:
        for key, values in meta.items():
            column = self.columns.get(key)
            if column is None:
                dtype = object if self._keep_objects else values.dtype
                self.columns[key] = np.zeros((self._capacity, *values.shape[1:]), dtype)
                if not whole_buffer:
                    self.erase(key, slice(None))
            elif column.dtype != values.dtype and not np.can_cast(values.dtype, column.dtype):
                self.columns[key] = column.astype(np.result_type(column, values))
                if column.dtype.kind == "f" and values.dtype == object:
                    self.columns[key][np.isnan(column)] = None
            self.columns[key][slots] = values

    def erase(self, key: str, slots: Slots) -> None:
        column = self.columns[key]
        if column.dtype.kind not in "fO":
            column = self.columns[key] = column.astype(object)
        column[slots] = None  # Which a float column stores as NaN.

    def read(self, slots: np.ndarray) -> dict[str, np.ndarray]:
        return {key: column.take(slots, 0) for key, column in self.columns.items()} if self.columns else {}

    def state_dict(self, extent: int) -> dict[str, np.ndarray]:
        return {key: column[:extent] for key, column in self.columns.items()}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        for key, values in state.items():
            self.write(slice(len(values)), {key: values}, whole_buffer=True)


def with_none_for_gaps(values: np.ndarray) -> np.ndarray:
    """Return values read from a `MetaTable`, with None wherever a row has none."""
    if values.dtype.kind == "f" and (gaps := np.isnan(values)).any():
        values = values.astype(object)
        values[gaps] = None
    return values
