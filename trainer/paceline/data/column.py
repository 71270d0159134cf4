"""One leaf of a `ColumnBuffer`'s rows: what it accepts, and where it is kept."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.compression import is_compressed
from paceline.data.ledger import Slots


@dataclass(slots=True)
class Column:
    path: arrays.Path
    shape: tuple[int, ...]
    dtype: np.dtype
    tensor_dtype: str | None = None
    """The torch type, if the first rows were tensors. `dtype` is then the nearest numpy type."""
    device: str | None = None
    rows: Any = field(init=False)
    """An array, or something that is written and read like one."""
    safe_scalars: frozenset[type] = field(init=False)
    """The types of which any value is a valid row."""

    def __post_init__(self) -> None:
        python = {"f": (float, bool), "b": (bool,), "i": (bool,), "u": (bool,)}.get(self.dtype.kind, ())
        self.safe_scalars = frozenset(() if self.shape else (self.dtype.type, *python))

    @classmethod
    def like(cls, path: arrays.Path, values: Any, device: str | None) -> "Column":
        if not isinstance(values, list) and not arrays.has_rows(values):
            raise ValueError(f"column {arrays.path_name(path)!r} is a single value, but needs one for each row")
        _refuse_compressed(path, values)
        values = arrays.from_list(values) if isinstance(values, list) else values
        sample = arrays.to_numpy(values[:0])
        if arrays.is_tensor(values):
            tensor_dtype = str(values.dtype).removeprefix("torch.")
            return cls(path, sample.shape[1:], sample.dtype, tensor_dtype, device or str(values.device))
        if sample.dtype.kind in "biufc":
            return cls(path, sample.shape[1:], sample.dtype, None, device)
        return cls(path, sample.shape[1:], np.dtype(object))

    def conform(self, given: Any, count: int | None) -> Any:
        """Return `count` rows, or a bare row for None, in a form that cannot fail to be written."""
        name = arrays.path_name(self.path)
        _refuse_compressed(self.path, given)
        exact = arrays.is_tensor(given) and str(given.dtype) == f"torch.{self.tensor_dtype or self.dtype}"
        if self.dtype == object and not self.shape and count is None:
            return given
        if self.dtype == object and not self.shape and isinstance(given, list):
            given = arrays.object_array(given)
        values = given.detach() if exact and self.device else arrays.to_numpy(given)
        shape = tuple(values.shape)
        if count is not None and shape[:1] != (count,):
            raise ValueError(f"column {name!r} has {shape[0] if shape else 'no'} rows, but the first has {count}")
        if (row_shape := shape if count is None else shape[1:]) != self.shape:
            raise ValueError(f"column {name!r} holds rows of shape {self.shape}, not {row_shape}")
        if exact or values.dtype == self.dtype:
            return values
        if self.dtype == object or values.dtype.kind in "biuf":
            with np.errstate(invalid="ignore"):
                cast = values.astype(self.dtype)
            if self.dtype.kind in "fcO" or np.array_equal(cast, values):
                return cast
        raise ValueError(
            f"column {name!r} holds {self.dtype}, like its first rows, which cannot hold these {values.dtype} values"
        )


def _refuse_compressed(path: arrays.Path, values: Any) -> None:
    if is_compressed(values):
        raise ValueError(f"column {arrays.path_name(path)!r} is compressed. Call decompress_if_needed() first.")


class TensorRows:
    """A tensor that is written and read like an array."""

    def __init__(self, column: Column, capacity: int) -> None:
        import torch

        dtype = getattr(torch, column.tensor_dtype or column.dtype.name)
        self.array = torch.zeros((capacity, *column.shape), dtype=dtype, device=column.device)

    def __setitem__(self, slots: Slots, values: Any) -> None:
        values = values if arrays.is_tensor(values) else np.asarray(values)
        where = arrays.to_tensor(slots, self.array.device) if isinstance(slots, np.ndarray) else slots
        self.array[where] = arrays.to_tensor(values, self.array.device).to(self.array.dtype)

    def take(self, slots: np.ndarray, axis: int) -> Any:
        return self.array.index_select(axis, arrays.to_tensor(slots, self.array.device))
