"""Where the payloads live. A store checks rows in `prepare`, so that `write` cannot fail halfway."""

import sys
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from paceline.data import arrays
from paceline.data.column import Column, TensorRows
from paceline.data.columnwise import iterate_rows
from paceline.data.frames import FramePool, FrameRows, frame_bytes
from paceline.data.ledger import Slots
from paceline.data.sample_batch import SampleBatch

_signature = attrgetter("__class__", "shape", "dtype")


class Store(Protocol):
    def batch_of(self, row: Any) -> Any:
        """Return the batch that holds only this row."""

    def prepare(self, batch: Any) -> tuple[int, list[Any]]:
        """Check a batch, change nothing, and return its length and its arrays."""

    def prepare_one(self, row: Any) -> list[Any] | None:
        """Like `prepare`, for a write to one slot. None if the row must go the long way, as a batch."""

    def allocate(self, batch: Any) -> None:
        """Make room for rows like these, if that has not been done."""

    def write(self, slots: Slots, prepared: list[Any]) -> None: ...

    def read(self, slots: np.ndarray) -> Any: ...

    def rows(self, batch: Any, count: int) -> Iterable[Any]:
        """Split what `read` returned into rows."""

    def release(self, slots: np.ndarray) -> None: ...

    def nbytes(self, probe: np.ndarray, count: int) -> int:
        """Return the memory held by `count` rows, of which `probe` lists a fair share."""

    def state_dict(self, extent: int) -> Any: ...

    def load_state_dict(self, state: Any) -> None:
        """Fill a new store."""


class ObjectStore:
    """Any Python objects, by reference. A batch is a list."""

    def __init__(self, capacity: int) -> None:
        self._objects = np.empty(capacity, object)

    def batch_of(self, row: Any) -> list[Any]:
        return [row]

    def prepare(self, batch: Sequence[Any]) -> tuple[int, list[Any]]:
        return len(batch), [arrays.object_array(batch)]

    def prepare_one(self, row: Any) -> list[Any]:
        return [row]

    def allocate(self, batch: Any) -> None:
        """There is room for any object from the start."""

    def write(self, slots: Slots, prepared: list[Any]) -> None:
        self._objects[slots] = prepared[0]

    def read(self, slots: np.ndarray) -> list[Any]:
        return self._objects.take(slots).tolist()

    def rows(self, batch: list[Any], count: int) -> list[Any]:
        return batch

    def release(self, slots: np.ndarray) -> None:
        self._objects[slots] = None

    def nbytes(self, probe: np.ndarray, count: int) -> int:
        few = self.read(probe[:8])
        size = sum(max(getattr(leaf, "nbytes", 0), sys.getsizeof(leaf)) for _, leaf in arrays.leaves(tuple(few)))
        return self._objects.nbytes + size * count // max(1, len(few))

    def state_dict(self, extent: int) -> list[Any]:
        return self._objects[:extent].tolist()

    def load_state_dict(self, state: list[Any]) -> None:
        self._objects[: len(state)] = arrays.object_array(state)


class ColumnStore:
    """One preallocated array for each leaf of the first batch."""

    def __init__(self, capacity: int, device: str | None) -> None:
        self._capacity = capacity
        self._device = device
        self._columns: list[Column] = []
        self._layout: Any = None
        """The nesting of a row, with each column's number as its leaf."""
        self._flat = False
        self._keys: list[Any] = []
        self._rows: list[Any] = []
        self._rows_by_key: list[tuple[Any, Any]] = []
        self._usual: list[Any] | None = None
        """The signature of a batch that needs no conversion, and is as long as the last one."""
        self._pools: dict[tuple[int, str | None], FramePool] = {}

    def batch_of(self, row: Any) -> dict[str, Any]:
        return arrays.map_leaves(lambda leaf: [leaf], arrays.as_dict(row, "a row"))

    def prepare(self, batch: Any) -> tuple[int, list[Any]]:
        columns = self._columns or self._columns_like(batch)
        prepared = self._leaves(batch, columns)
        try:
            signature = [*map(_signature, prepared)]
        except AttributeError:
            signature = []
        if signature == self._usual:
            return len(prepared[0]), prepared
        if not isinstance(prepared[0], list) and not arrays.has_rows(prepared[0]):
            raise ValueError("extend needs a value for each row in every column. To add one row, use push.")
        count = len(prepared[0])
        if self._columns:
            self._usual = [(np.ndarray, (count, *column.shape), column.dtype) for column in columns]
        if signature != self._usual:
            prepared = [column.conform(values, count) for column, values in zip(columns, prepared, strict=True)]
        return count, prepared

    def prepare_one(self, row: Any) -> list[Any] | None:
        if not self._columns:
            return None
        prepared = self._leaves(row, self._columns)
        for at, column in enumerate(self._columns):
            value = prepared[at]
            if type(value) is np.ndarray:
                if value.shape == column.shape and value.dtype == column.dtype:
                    continue
            elif type(value) in column.safe_scalars:
                continue
            prepared[at] = column.conform(value, None)
        return prepared

    def allocate(self, batch: Any) -> None:
        if not self._columns:
            columns = self._columns_like(batch)
            numbers = iter(range(len(columns)))
            self._adopt(columns, arrays.map_leaves(lambda _: next(numbers), dict(batch)))

    def write(self, slots: Slots, prepared: list[Any]) -> None:
        for at, rows in enumerate(self._rows):
            rows[slots] = prepared[at]

    def read(self, slots: np.ndarray) -> SampleBatch:
        if self._flat or not self._columns:
            return SampleBatch.wrap({key: rows.take(slots, 0) for key, rows in self._rows_by_key})
        return SampleBatch.wrap(arrays.map_leaves(lambda at: self._rows[at].take(slots, 0), self._layout))

    def rows(self, batch: SampleBatch, count: int) -> Iterable[Any]:
        return iterate_rows(batch, count) if count else ()

    def release(self, slots: np.ndarray) -> None:
        for column in self._columns:
            if isinstance(column.rows, FrameRows):
                column.rows.release(slots)
            elif column.dtype.hasobject:
                column.rows[slots] = None

    def nbytes(self, probe: np.ndarray, count: int) -> int:
        return sum(_array_of(rows).nbytes for rows in self._rows) + sum(pool.nbytes for pool in self._pools.values())

    def state_dict(self, extent: int) -> dict[str, Any]:
        return {
            "layout": self._layout,
            "columns": [(c.path, c.shape, c.dtype.str, c.tensor_dtype) for c in self._columns],
            "rows": [_array_of(rows)[:extent] for rows in self._rows],
            "frames": [pool.state_dict() for pool in self._pools.values()],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        columns = []
        for path, shape, dtype, tensor_dtype in state["columns"]:
            device = None if np.dtype(dtype).hasobject else self._device or ("cpu" if tensor_dtype else None)
            columns.append(Column(path, shape, np.dtype(dtype), tensor_dtype, device))
        self._adopt(columns, state["layout"])
        for rows, saved in zip(self._rows, state["rows"], strict=True):
            if isinstance(rows, TensorRows):
                rows[: len(saved)] = saved
            else:
                _array_of(rows)[: len(saved)] = arrays.to_numpy(saved)
        for pool, saved in zip(self._pools.values(), state["frames"], strict=True):
            pool.load_state_dict(saved)

    def _columns_like(self, batch: Any) -> list[Column]:
        found = list(arrays.leaves(arrays.as_dict(batch, "a batch")))
        if not found:
            raise ValueError("the batch has no columns")
        return [Column.like(path, values, self._device) for path, values in found]

    def _adopt(self, columns: list[Column], layout: Any) -> None:
        pools: dict[tuple[int, str | None], FramePool] = {}
        for column in columns:
            if size := frame_bytes(column.shape, column.dtype):
                pool = pools.setdefault((size, column.tensor_dtype), FramePool(size, column.device))
                column.rows = FrameRows(pool, self._capacity, column.shape)
            elif column.device:
                column.rows = TensorRows(column, self._capacity)
            else:
                column.rows = np.zeros((self._capacity, *column.shape), column.dtype)
        self._columns, self._layout, self._pools = columns, layout, pools
        self._keys = list(layout or ())
        self._flat = [column.path for column in columns] == [(key,) for key in self._keys] != []
        self._rows = [column.rows for column in columns]
        self._rows_by_key = [(column.path[0], column.rows) for column in columns]

    def _leaves(self, batch: Any, columns: list[Column]) -> list[Any]:
        """Return the value for each column, whatever the order of the keys."""
        if self._flat and isinstance(batch, dict) and [*batch] == self._keys:
            return [*batch.values()]
        given = arrays.as_dict(batch, "a batch")
        found = dict(arrays.leaves(given))
        paths = [column.path for column in columns]
        if missing := [arrays.path_name(path) for path in paths if path not in found]:
            raise ValueError(f"missing columns: {', '.join(missing)}. Every row needs those of the first rows.")
        if len(found) > len(paths):
            unknown = [arrays.path_name(path) for path in found if path not in paths]
            raise ValueError(f"unknown columns: {', '.join(unknown)}. The first rows fix a buffer's columns.")
        return [found[path] for path in paths]


def _array_of(rows: Any) -> Any:
    return getattr(rows, "array", rows)
