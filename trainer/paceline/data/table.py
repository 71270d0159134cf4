"""The rows of a buffer, shared by all its views. Every change is checked in full before any of it is made."""

from collections.abc import Callable
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.hooks import Middleware, Stack, Write
from paceline.data.ledger import Ledger
from paceline.data.meta import MetaTable, with_none_for_gaps
from paceline.data.stores import Store


class Table:
    def __init__(self, capacity: int, make_store: Callable[[], Store], keep_objects: bool) -> None:
        self._make_store, self._keep_objects = make_store, keep_objects
        self.ledger = Ledger(capacity)
        self.store = make_store()
        self.meta = MetaTable(capacity, keep_objects)
        self.listeners = Stack()

    def push(self, row: Any, meta: Any) -> int:
        """Add one row, and return its index."""
        if not (meta or self.listeners.members or self.meta.columns) and (prepared := self.store.prepare_one(row)):
            slot = self.ledger.add_one()
            self.store.write(slot, prepared)
            return self.ledger.index.item(slot)
        return self.extend(self.store.batch_of(row), self.meta_of_one(meta)).item()

    def extend(self, batch: Any, meta: Any) -> np.ndarray:
        """Add rows, and return their indices."""
        count, prepared = self.store.prepare(batch)
        if not count:
            return np.empty(0, np.int64)
        ledger, write = self.ledger, None
        if meta is not None or self.listeners.members or self.meta.columns:
            write = Write(count, batch, {} if meta is None else self.meta.prepare(meta, count), new=True)
            prepared = self._admit(write, prepared)
            batch = write.data
        if not ledger.count:
            self.store.allocate(batch)
        if count <= ledger.capacity:
            return self._add(count, prepared, write)
        parts = [slice(start, start + ledger.capacity) for start in range(0, count, ledger.capacity)]
        return np.concatenate([self._add(*_part(prepared, write, count, part)) for part in parts])

    def update(self, index: np.ndarray, batch: Any, meta: Any) -> int:
        """Change the rows that are still there, and return how many those were."""
        count, prepared = (len(index), []) if batch is None else self.store.prepare(batch)
        if count != len(index):
            raise ValueError(f"update got {count} rows of data for {len(index)} indices")
        write = Write(count, batch, self.meta.prepare(meta, count), new=False)
        prepared = self._admit(write, prepared)
        slots, live = self.ledger.find(index)
        if np.count_nonzero(live) < count:
            self.ledger.dropped_updates += int(np.count_nonzero(index[~live] >= 0))
            slots = slots[live]
            count, prepared, write = _part(prepared, write, count, live)
        if count:
            if prepared:
                self.store.write(slots, prepared)
            self._annotate(slots, write, whole_buffer=False)
        return count

    def remove(self, slots: np.ndarray, cause: str) -> int:
        """Empty these slots, and return how many held a row."""
        if len(slots) and len(slots := self.ledger.live_among(slots)):
            self.ledger.remove(slots, cause)
            self._release(slots)
        return len(slots)

    def clear(self) -> None:
        self._release(self._live_slots())
        self.ledger.clear()
        self.meta.columns.clear()

    def subscribe(self, middleware: Middleware) -> None:
        self._introduce(middleware)
        self.listeners = Stack((*self.listeners.members, middleware))

    def meta_of_one(self, meta: Any) -> dict[str, Any] | None:
        column_of = arrays.object_array if self._keep_objects else arrays.from_list
        return None if meta is None else {k: column_of([v]) for k, v in arrays.as_dict(meta, "meta").items()}

    def state_dict(self) -> dict[str, Any]:
        extent = self.ledger.extent
        return {
            "ledger": self.ledger.state_dict(),
            "store": self.store.state_dict(extent),
            "meta": self.meta.state_dict(extent),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        loaded = Table(self.ledger.capacity, self._make_store, self._keep_objects)
        loaded.ledger.load_state_dict(state["ledger"])
        loaded.store.load_state_dict(state["store"])
        loaded.meta.load_state_dict(state["meta"])
        for middleware in self.listeners.members:
            if loaded.ledger.count:
                middleware.admit(loaded._as_write()[1])
        self.ledger, self.store, self.meta = loaded.ledger, loaded.store, loaded.meta
        for middleware in self.listeners.members:
            self._introduce(middleware)

    def _admit(self, write: Write, prepared: list[Any]) -> list[Any]:
        data = write.data
        for admit in self.listeners.admit:
            admit(write)
        if write.data is not data:
            count, prepared = self.store.prepare(write.data)
            if count != write.count:
                raise ValueError(f"middleware turned {write.count} rows into {count}")
        return prepared

    def _add(self, count: int, prepared: list[Any], write: Write | None) -> np.ndarray:
        slots, index = self.ledger.add(count)
        self.store.write(slots, prepared)
        if write is not None:
            for key in self.meta.columns:
                if key not in write.meta:
                    self.meta.erase(key, slots)
            listed = np.arange(slots.start, slots.stop) if isinstance(slots, slice) else slots
            self._annotate(listed, write, whole_buffer=count == self.ledger.count)
        return index

    def _annotate(self, slots: np.ndarray, write: Write, whole_buffer: bool) -> None:
        self.meta.write(slots, write.meta, whole_buffer)
        for written in self.listeners.written:
            written(slots, write)

    def _release(self, slots: np.ndarray) -> None:
        self.store.release(slots)
        for removed in self.listeners.removed:
            removed(slots)

    def _live_slots(self) -> np.ndarray:
        return self.ledger.unordered(np.arange(self.ledger.count))

    def _as_write(self) -> tuple[np.ndarray, Write]:
        slots = self._live_slots()
        meta = {key: with_none_for_gaps(values) for key, values in self.meta.read(slots).items()}
        return slots, Write(len(slots), None, meta, new=True)

    def _introduce(self, middleware: Middleware) -> None:
        """Show a middleware the rows that came before it."""
        middleware.reset()
        if self.ledger.count:
            slots, write = self._as_write()
            stored = dict(write.meta)
            middleware.admit(write)
            self.meta.write(slots, {k: v for k, v in write.meta.items() if v is not stored.get(k)}, whole_buffer=True)
            middleware.written(slots, write)


def _part(prepared: list[Any], write: Any, count: int, rows: slice | np.ndarray) -> tuple[int, list[Any], Any]:
    """Return some of the rows of a write. Hooks see their meta, but not their data."""
    count = len(np.arange(count)[rows])
    if write is not None:
        write = Write(count, None, {key: values[rows] for key, values in write.meta.items()}, write.new)
    return count, [values[rows] for values in prepared], write
