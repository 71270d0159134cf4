"""Which slots of a buffer hold a row, in what order the rows came, and how often each was drawn."""

from collections import Counter
from typing import Any

import numpy as np

Slots = int | slice | np.ndarray
"""One slot, a run of them, or any list."""

_EMPTY = np.iinfo(np.int64).min
# numpy takes its fast loops only for operands that are arrays of the right type already.
_NEVER, _ONCE = np.array(0, np.int32), np.array(1, np.int32)


class Ledger:
    """The bookkeeping of a buffer, at a cost that follows the rows touched and not the capacity.

    A row's *index* is `serial * capacity + slot`, where the serial counts pushes. So indices are never reused, they
    sort by age, and `self.index[slot]` tells whether one is still current.

    Until a row is removed out of turn, the slots form a ring and need no further records. After that there are two:
    a permutation of the slots with the live ones first, for drawing and for refilling holes; and a log of indices
    in order of arrival, in which removed rows linger until they outnumber the live ones.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.index = np.full(capacity, _EMPTY)
        self.uses = np.zeros(capacity, np.int32)
        self.count = self.pushed = self.sampled = self.dropped_updates = 0
        self.extent = 0
        """Slots from here on hold nothing."""
        self._removed: Counter[str] = Counter()
        self._ring = True
        self._cursor = 0
        self._live_first = self._place = self._log = np.empty(0, np.int64)
        self._head = self._tail = 0

    @property
    def evictions(self) -> dict[str, int]:
        return {"capacity": self.pushed - self.count - self._removed.total(), **self._removed}

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.index, self.uses, self._live_first, self._place, self._log))

    def add_one(self) -> int:
        """Return the slot for a new row: a free one, or else the oldest row's."""
        if not self._ring:
            return int(self._add_anywhere(1)[0])
        slot, capacity = self._cursor, self.capacity
        self.index[slot] = self.pushed * capacity + slot
        self.uses[slot] = 0
        self.pushed += 1
        self._cursor = (slot + 1) % capacity
        if self.count < capacity:
            self.count = self.extent = slot + 1
        return slot

    def add(self, count: int) -> tuple[slice | np.ndarray, np.ndarray]:
        """Return the slots and indices for at most `capacity` new rows."""
        if not self._ring:
            scattered = self._add_anywhere(count)
            return scattered, self.index[scattered]
        start, stop, capacity = self._cursor, self._cursor + count, self.capacity
        first = self.pushed * capacity + start
        index = np.arange(first, first + count * (capacity + 1), capacity + 1)
        slots: slice | np.ndarray = slice(start, stop)
        if stop > capacity:
            index[capacity - start :] -= capacity
            slots = index % capacity
        self.index[slots] = index
        self.uses[slots] = _NEVER
        self.pushed += count
        self._cursor = stop % capacity
        if self.count < capacity:
            self.count = self.extent = min(stop, capacity)
        return slots, index

    def remove(self, slots: np.ndarray, cause: str) -> None:
        """Free these slots, which must be live and distinct."""
        if self._ring:
            self._leave_ring(np.arange(self.capacity))
        self.index[slots] = _EMPTY
        self._removed[cause] += len(slots)
        self.count -= len(slots)
        # The live slots beyond the new count fill the gaps before it.
        end = self._live_first[self.count : self.count + len(slots)]
        movers = end[self.index[end] != _EMPTY]
        gaps = self._place[slots]
        gaps = gaps[gaps < self.count]
        self._live_first[gaps] = movers
        self._place[movers] = gaps
        end[:] = slots
        self._place[slots] = np.arange(self.count, self.count + len(slots))
        if self._tail - self._head > 2 * self.count + 64:
            self._compact()

    def clear(self) -> None:
        self._removed["cleared"] += self.count
        self.index[: self.extent] = _EMPTY
        self.count = self.extent = self._cursor = 0
        self._ring = True

    def record_use(self, slots: np.ndarray) -> None:
        np.add.at(self.uses, slots, _ONCE)
        self.sampled += len(slots)

    def find(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slot of each index, and whether its row is still there."""
        slots = index % self.capacity
        return slots, self.index.take(slots) == index

    def live_among(self, slots: np.ndarray) -> np.ndarray:
        """Return those of the slots that hold a row, sorted and once each."""
        slots = np.sort(slots).astype(np.intp, copy=False)
        keep = self.index.take(slots) != _EMPTY
        keep[1:] &= slots[1:] != slots[:-1]
        return slots[keep & (slots >= 0)]

    def ages(self, slots: np.ndarray) -> np.ndarray:
        """Return how many rows were pushed after each of these."""
        return self.pushed - 1 - self.index.take(slots) // self.capacity

    def unordered(self, numbers: np.ndarray) -> np.ndarray:
        """Map numbers below `count` to live slots, one to one and in no particular order."""
        return numbers if self._ring else self._live_first.take(numbers).astype(np.intp)

    def ordered(self, ranks: range | np.ndarray) -> np.ndarray:
        """Return the slots of the rows at these ranks. Rank 0 is the oldest row."""
        ranks = np.arange(ranks.start, ranks.stop, ranks.step) if isinstance(ranks, range) else ranks
        if self._ring:
            return (ranks + (self._cursor - self.count)) % self.capacity
        log = self._log[self._head : self._tail]
        if len(log) == self.count or not len(ranks):
            return log[ranks] % self.capacity
        from_oldest, from_newest = int(ranks.max()) + 1, self.count - int(ranks.min())
        if from_newest < from_oldest:
            return self._first_live(log[::-1], from_newest)[self.count - 1 - ranks]
        slots = self._first_live(log, from_oldest)
        self._head += int(log.searchsorted(self.index[slots[0]]))
        return slots[ranks]

    def state_dict(self) -> dict[str, Any]:
        return {
            "index": self.index[: self.extent],
            "uses": self.uses[: self.extent],
            "live_first": None if self._ring else self._live_first[: self.extent],
            "counters": [self.count, self._cursor, self.pushed, self.sampled, self.dropped_updates],
            "removed": dict(self._removed),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Fill a new ledger."""
        self.extent = len(state["index"])
        self.index[: self.extent] = state["index"]
        self.uses[: self.extent] = state["uses"]
        self.count, self._cursor, self.pushed, self.sampled, self.dropped_updates = state["counters"]
        self._removed = Counter(state["removed"])
        if state["live_first"] is not None:
            self._leave_ring(np.concatenate([state["live_first"], np.arange(self.extent, self.capacity)]))

    def _leave_ring(self, live_first: np.ndarray) -> None:
        self._ring = False
        self._live_first = live_first.astype(np.int32)
        self._place = np.empty_like(self._live_first)
        self._place[live_first] = np.arange(self.capacity)
        self._log = np.empty(2 * self.capacity, np.int64)
        self._log[: self.count] = np.sort(self.index[live_first[: self.count]])
        self._head, self._tail = 0, self.count

    def _add_anywhere(self, count: int) -> np.ndarray:
        slots = self._live_first[self.count : self.count + count].astype(np.intp)
        free = len(slots)
        if free < count:
            log = self._log[self._head : self._tail]
            oldest = self._first_live(log, count - free)
            self._head += int(log.searchsorted(self.index[oldest[-1]], "right"))
            slots = np.concatenate([slots, oldest])
        index = np.arange(self.pushed, self.pushed + count) * self.capacity + slots
        self.index[slots] = index
        self.uses[slots] = 0
        if self._tail + count > len(self._log):
            self._compact()
        self._log[self._tail : self._tail + count] = index
        self._tail += count
        self.pushed += count
        self.count += free
        self.extent = max(self.extent, self.count)
        return slots

    def _first_live(self, log: np.ndarray, count: int) -> np.ndarray:
        window = count
        while True:
            slots, live = self.find(log[:window])
            slots = slots[live]
            if len(slots) >= count or window >= len(log):
                return slots[:count]
            window *= 4

    def _compact(self) -> None:
        log = self._log[self._head : self._tail]
        kept = log[self.find(log)[1]]
        self._log[: len(kept)] = kept
        self._head, self._tail = 0, len(kept)
