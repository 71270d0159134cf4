"""Limits on how often, for how long and from where rows are drawn."""

import math
from typing import Any

import numpy as np

from paceline.data.arguments import buffer_or_none, positive, within
from paceline.data.buffer import Buffer
from paceline.data.hooks import Draw, Middleware, Write
from paceline.data.middleware.min_tree import MinTree

_STAMP, _NOW = "train_iter_data_collected", "train_iter_sample_data"


class MissingIteration(ValueError, AssertionError):
    """`staleness_check` was not told the iteration. DI-engine asserts this, so code may catch it as either."""


class use_time_check(Middleware):
    """Evict a row after the sample that brings its uses to `max_use`. Only draws through this buffer count."""

    emits = ("use_count",)

    def __init__(self, buffer: Buffer | None = None, max_use: float = math.inf) -> None:
        buffer_or_none(buffer, "max_use")
        self.max_use = max_use if max_use == math.inf else positive(max_use, "max_use")
        self.rule = f"Evicts a row after {self.max_use:,} {'draw' if max_use == 1 else 'draws'}."

    def reset(self) -> None:
        self._uses = np.zeros(self.buffer.capacity, np.int64)
        self._extent = self.evicted = 0

    def written(self, slots: np.ndarray, write: Write) -> None:
        if write.new:
            self._uses[slots] = 0

    def emit(self, draw: Draw) -> None:
        draw.meta["use_count"] = self._uses.take(draw.slots) + 1

    def consumed(self, slots: np.ndarray) -> None:
        np.add.at(self._uses, slots, 1)
        self._extent = int(slots.max(initial=self._extent - 1)) + 1
        self.evicted += self.buffer.evict(slots[self._uses.take(slots) >= self.max_use], "use_limit")

    def state_dict(self) -> dict[str, Any]:
        return {"uses": self._uses[: self._extent], "evicted": self.evicted}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._extent, self.evicted = len(state["uses"]), state["evicted"]
        self._uses[: self._extent] = state["uses"]


class staleness_check(Middleware):
    """Before each sample, evict the rows collected more than `max_staleness` iterations ago.

    Rows need the meta `train_iter_data_collected`, in any order, and `sample` needs `train_iter_sample_data`.
    """

    emits = ("staleness",)

    def __init__(self, buffer: Buffer | None = None, max_staleness: float = math.inf) -> None:
        buffer_or_none(buffer, "max_staleness")
        self.max_staleness = within(max_staleness, "max_staleness", 0, math.inf)
        self.rule = f"Evicts rows that were collected more than {self.max_staleness:,g} updates ago."

    def reset(self) -> None:
        self._stamps = MinTree(self.buffer.capacity)
        self._now = 0.0
        self.evicted = 0

    def admit(self, write: Write) -> None:
        stamps = write.numbers(_STAMP)
        if stamps is None and write.new:
            raise MissingIteration(f"staleness_check needs meta={{{_STAMP!r}: iteration}} with every row")
        if stamps is not None and not np.isfinite(stamps).all():
            raise ValueError(f"meta {_STAMP!r} must be finite")

    def written(self, slots: np.ndarray, write: Write) -> None:
        if (stamps := write.numbers(_STAMP)) is not None:
            self._stamps.set(slots, stamps)

    def removed(self, slots: np.ndarray) -> None:
        self._stamps.values[slots] = np.inf

    def expire(self, draw: Draw) -> None:
        now = draw.options.get(_NOW)
        if now is None or not math.isfinite(now):
            raise MissingIteration(f"staleness_check needs sample(..., {_NOW}=iteration), not {now}")
        self._now = float(now)
        self.evicted += self.buffer.evict(self._stamps.pop_below(self._now - self.max_staleness), "stale")

    def emit(self, draw: Draw) -> None:
        draw.meta["staleness"] = self._now - self._stamps.values.take(draw.slots)

    def measures(self, slots: np.ndarray) -> dict[str, np.ndarray]:
        # Rows that came after the last sample may be stamped later than it.
        return {"staleness": (self._now - self._stamps.values.take(slots)).clip(0).astype(np.int64)}

    def state_dict(self) -> dict[str, Any]:
        return {"now": self._now, "evicted": self.evicted}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._now, self.evicted = state["now"], state["evicted"]


class sample_range_view(Middleware):
    """Draw only from `rows[start:end]`, where the rows are those now in the buffer, oldest first."""

    def __init__(self, buffer: Buffer | None = None, start: int | None = None, end: int | None = None) -> None:
        buffer_or_none(buffer, "start")
        if not all(isinstance(bound, int | np.integer | None) for bound in (start, end)):
            raise ValueError(f"sample_range_view's start and end must be integers or None, not {start!r} and {end!r}")
        self.range = slice(start, end)
        self.rule = f"Draws only from rows[{start or ''}:{'' if end is None else end}], counted from the oldest."

    def narrow(self, draw: Draw) -> None:
        draw.keep(self.range)

    def drawable(self, count: int) -> int:
        return len(range(count)[self.range])
