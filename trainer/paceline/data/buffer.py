"""What `DequeBuffer` and `ColumnBuffer` have in common, which is everything but the form of their rows."""

import copy
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from paceline.data import arrays, sampling, statistics
from paceline.data.archive import load_tree, save_tree
from paceline.data.arguments import positive
from paceline.data.hooks import BLANK, NO_SLOTS, Draw, Middleware, Stack
from paceline.data.meta import with_none_for_gaps
from paceline.data.table import Table

Sample = TypeVar("Sample")
Seed = int | np.random.SeedSequence | np.random.Generator | None


class Row(NamedTuple):
    data: Any
    index: int  # type: ignore[assignment]
    meta: dict[str, Any]


class Buffer(ABC, Generic[Sample]):
    """A bounded collection of rows. When it is full, a new row replaces the oldest. Not safe across threads."""

    def __init__(self, table: Table, seed: Seed) -> None:
        self.rng = np.random.default_rng(seed)
        self._table = table
        self._stack = Stack()
        self._rates = statistics.Rates(table.ledger)

    @property
    def capacity(self) -> int:
        return self._table.ledger.capacity

    @property
    def uses(self) -> np.ndarray:
        """For middleware: how often each slot's row was drawn. Slots beyond these have never held one."""
        ledger = self._table.ledger
        return ledger.uses[: ledger.extent]

    @property
    def middleware(self) -> tuple[Middleware, ...]:
        return self._stack.members

    def count(self) -> int:
        return self._table.ledger.count

    __len__ = count

    def use(self, middleware: Middleware) -> Self:
        """Add a middleware. It also applies to the rows that the buffer has already."""
        if not isinstance(middleware, Middleware):
            raise TypeError(f"use() takes an instance of Middleware, not {middleware!r}")
        if hasattr(middleware, "buffer"):
            raise ValueError(f"this {middleware.name} is in use already. Make a new one for each buffer or view.")
        stack = Stack((*self.middleware, middleware))
        if len(stack.choose) > 1:
            rival = stack.choose[0].__self__.name
            raise ValueError(f"{middleware.name} cannot be used with {rival}: each decides which rows are drawn")
        middleware.buffer = self
        try:
            self._table.subscribe(middleware)
        except Exception:
            del middleware.buffer
            raise
        self._stack = stack
        return self

    def view(self, seed: Seed = None) -> Self:
        """Return a buffer over the same rows, with no middleware and a random stream of its own."""
        view = copy.copy(self)
        Buffer.__init__(view, self._table, self.rng.spawn(1)[0] if seed is None else seed)
        return view

    def sample(
        self,
        size: int | None = None,
        indices: Any = None,
        replace: bool = False,
        sample_range: slice | None = None,
        ignore_insufficient: bool = False,
        groupby: str | None = None,
        unroll_len: int | None = None,
        **options: Any,
    ) -> Sample:
        """Draw `size` rows at random, or return the rows with these `indices`.

        `sample_range` limits the draw to a slice of the rows, oldest first. With `groupby`, `size` counts groups:
        the rows that share a value of that meta key. `unroll_len` cuts a random window out of each group.
        Too few rows raise `NotEnoughRows`, or with `ignore_insufficient` give a smaller sample.
        """
        table, stack = self._table, self._stack
        ledger = table.ledger
        plain = not (stack.members or options or sample_range or groupby) and indices is None and unroll_len is None
        if plain and type(size) is int and size > 0 and (size <= ledger.count or (replace and ledger.count)):
            slots = ledger.unordered(sampling.uniform(self.rng, ledger.count, size, replace))
            ledger.record_use(slots)
            return self._package(table.store.read(slots), ledger.index.take(slots), table.meta.read(slots), None)

        if options and not stack.keywords.issuperset(options):
            raise TypeError(f"sample() got unknown keywords: {', '.join(sorted(options.keys() - stack.keywords))}")
        if groupby is None and (unroll_len is not None or stack.needing_groups):
            raise ValueError(f"{(stack.needing_groups or ['unroll_len'])[0]} works on groups, so sample needs groupby")
        if unroll_len is not None:
            unroll_len = positive(unroll_len, "unroll_len")
        if sample_range is not None and not isinstance(sample_range, slice):
            raise TypeError(f"sample_range must be a slice, not {sample_range!r}")
        if indices is not None:
            indices = _as_indices(indices)
            if sample_range or groupby or size not in (None, len(indices)):
                raise ValueError("indices name the rows to sample, so leave out size, sample_range and groupby")
            size = len(indices)
        elif size is None or operator.index(size) < 0:
            raise ValueError(f"sample needs indices, or a size of 0 or more, not {size}")
        options["groupby"] = groupby
        draw = Draw(ledger, size, replace, options)

        for expire in stack.expire:
            expire(draw)
        if indices is not None:
            return self._deliver(draw, self._slots_of(indices, ignore_insufficient))
        draw.ranks = range(ledger.count)
        for narrow in stack.narrow:
            narrow(draw)
        if sample_range:
            draw.keep(sample_range)
        if groupby is None:
            return self._deliver(draw, sampling.choose_rows(table, stack, self.rng, draw, ignore_insufficient))
        draw.groups = sampling.choose_groups(table, stack, self.rng, draw, ignore_insufficient, unroll_len)
        slots = np.concatenate([NO_SLOTS, *draw.groups])
        return self._deliver(draw, slots[slots != BLANK])

    def update(self, index: Any, data: Any = None, meta: Any = None) -> int:
        """Replace the data of one row or of several, or the given keys of their meta. Return how many there were.

        A row that has left the buffer since it was sampled is skipped, and counted in `dropped_updates`.
        """
        if isinstance(index, (int, np.integer)):
            data = None if data is None else self._table.store.batch_of(data)
            meta = self._table.meta_of_one(meta)
        meta = {} if meta is None else arrays.as_dict(meta, "meta")
        if not (emitted := self._table.listeners.emits).isdisjoint(meta):
            meta = {key: values for key, values in meta.items() if key not in emitted}
        return self._table.update(_as_indices(index), data, meta)

    def delete(self, index: Any) -> int:
        """Remove one row or several, and return how many were still there."""
        return self.evict(self._slots_of(_as_indices(index), lenient=True), "deleted")

    def clear(self) -> None:
        self._table.clear()

    def get(self, position: int) -> Row:
        """Return a row by position: 0 is the oldest, and -1 the newest. This does not count as a use."""
        if not -self.count() <= position < self.count():
            raise IndexError(f"no row at position {position}: the buffer has {self.count()}")
        return self._read(self._table.ledger.ordered(np.array([position % self.count()])))[0]

    def get_by_index(self, index: int) -> Row:
        return self._read(self._slots_of(_as_indices(index), lenient=False))[0]

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows from oldest to newest. Rows that leave meanwhile may be skipped."""
        index = self.indices_at(self._table.ledger.ordered(range(self.count())))
        for start in range(0, len(index), 256):
            yield from self._read(self._slots_of(index[start : start + 256], lenient=True))

    def evict(self, slots: np.ndarray, cause: str) -> int:
        """For middleware: remove the rows in these slots, count them under `cause`, and return how many there were."""
        return self._table.remove(slots, cause)

    def meta_at(self, key: str, slots: np.ndarray) -> np.ndarray:
        """For middleware: return one key of the meta of the rows in these slots."""
        return self._table.meta.columns[key].take(slots, 0) if len(slots) else np.empty(0)

    def indices_at(self, slots: np.ndarray) -> np.ndarray:
        """For middleware: return the indices of the rows in these slots."""
        return self._table.ledger.index.take(slots)

    def stats(self) -> dict[str, Any]:
        """Return counters, rates and histograms as plain values. This changes nothing about later samples."""
        table, ledger = self._table, self._table.ledger
        slots = statistics.probe(ledger)
        measures = {"age": ledger.ages(slots), "use_count": ledger.uses.take(slots)}
        for middleware in self.middleware:
            measures |= middleware.measures(slots)
        push_rate, sample_rate = self._rates.read(ledger)
        return {
            "size": ledger.count,
            "capacity": ledger.capacity,
            "fill": ledger.count / ledger.capacity,
            "bytes": table.store.nbytes(slots, ledger.count) + table.meta.nbytes + ledger.nbytes,
            "pushed": ledger.pushed,
            "sampled": ledger.sampled,
            "push_rate": push_rate,
            "sample_rate": sample_rate,
            "samples_per_insert": ledger.sampled / max(ledger.pushed, 1),
            "dropped_updates": ledger.dropped_updates,
            "evictions": ledger.evictions,
            "histograms": {
                name: statistics.histogram(values, ledger.count, logarithmic=name == "priority")
                for name, values in measures.items()
            },
            "middleware": [statistics.stage(middleware, ledger) for middleware in self.middleware],
            "top_rows": statistics.top_rows(table, self.middleware),
        }

    def state_dict(self) -> dict[str, Any]:
        """Return all that decides later samples. Its arrays are views: save or copy them before the next change."""
        return {
            "buffer": self._describe(),
            **self._table.state_dict(),
            "rng": self.rng.bit_generator.state,
            "middleware": [middleware.state_dict() for middleware in self.middleware],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Replace the rows by saved ones, which must come from a buffer of this class, size and middleware."""
        if state.get("buffer") != self._describe():
            raise ValueError(f"cannot load the state of {state.get('buffer', 'no buffer')} into {self._describe()}")
        self._table.load_state_dict(state)
        self.rng.bit_generator.state = state["rng"]
        for middleware, saved in zip(self.middleware, state["middleware"], strict=True):
            middleware.load_state_dict(saved)
        self._rates = statistics.Rates(self._table.ledger)

    def save_data(self, path: str | os.PathLike[str]) -> None:
        save_tree(path, self.state_dict())

    def load_data(self, path: str | os.PathLike[str]) -> None:
        self.load_state_dict(load_tree(path))

    def __repr__(self) -> str:
        return f"<{self._describe()}, holding {self.count()}>"

    @abstractmethod
    def _package(
        self, data: Any, index: np.ndarray, meta: dict[str, np.ndarray], groups: list[np.ndarray] | None
    ) -> Sample:
        """Put drawn rows in the form that `sample` returns. The rows leave out the blanks of `groups`."""

    def _describe(self) -> str:
        stack = " and ".join(middleware.name for middleware in self.middleware) or "no middleware"
        return f"{type(self).__name__} of {self.capacity} rows with {stack}"

    def _deliver(self, draw: Draw, slots: np.ndarray) -> Sample:
        table = self._table
        draw.slots, draw.data, draw.meta = slots, table.store.read(slots), table.meta.read(slots)
        index = table.ledger.index.take(slots)
        for emit in self._stack.emit:
            emit(draw)
        used = slots if draw.groups is None else sampling.used_in(draw.groups)
        table.ledger.record_use(used)
        for consumed in self._stack.consumed:
            consumed(used)
        return self._package(draw.data, index, draw.meta, draw.groups)

    def _slots_of(self, index: np.ndarray, lenient: bool) -> np.ndarray:
        slots, live = self._table.ledger.find(index)
        if not lenient and not live.all():
            raise KeyError(f"the buffer has no row with index {index[~live][0]}. It may have been evicted.")
        return slots[live]

    def _read(self, slots: np.ndarray) -> list[Row]:
        return self._as_rows(self._table.store.read(slots), self.indices_at(slots), self._table.meta.read(slots))

    def _as_rows(self, data: Any, index: np.ndarray, meta: dict[str, np.ndarray]) -> list[Row]:
        metas: list[dict[str, Any]] = [{} for _ in range(len(index))]
        for key, values in meta.items():
            for row_meta, value in zip(metas, with_none_for_gaps(values).tolist(), strict=True):
                if value is not None:
                    row_meta[key] = value
        return list(map(Row, self._table.store.rows(data, len(index)), index.tolist(), metas))


def _as_indices(index: Any) -> np.ndarray:
    indices = index if type(index) is np.ndarray else arrays.to_numpy(index)
    if indices.dtype.kind not in "iu" and indices.size:
        raise TypeError(f"a row's index is an integer, as push and sample give it, not {indices.dtype}")
    return indices.astype(np.int64, copy=False).reshape(-1)
