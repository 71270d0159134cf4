"""Drawing slots in proportion to their mass. Importing this module loads numba.

A node has eight children, which fill one cache line, so a million slots are seven levels deep. The kernels take the
whole batch through one level before the next, so that its cache misses overlap. A node is always added up afresh from
its children: rounding errors cannot build up, and the same leaves give the same tree, whatever their history.
"""

import numpy as np
from numba import njit

_FAN_OUT = 8
_kernel = njit(cache=True, error_model="numpy")


class SumTree:
    """The mass of each slot, 0 for an empty one, under levels of sums and of smallest positive masses."""

    def __init__(self, capacity: int) -> None:
        starts = [0]
        while len(starts) == 1 or capacity > 1:
            capacity = -(-capacity // _FAN_OUT)
            starts.append(starts[-1] + capacity * _FAN_OUT)
        self._starts = np.array(starts)  # Of each level, from the leaves to the root.
        self._sums = _aligned_zeros(starts[-1] + 1)
        self._least = _aligned_zeros(starts[-1] + 1 - starts[1])  # The leaves are their own minima.
        self._leaves = starts[1]

    @property
    def masses(self) -> np.ndarray:
        return self._sums[: self._leaves]

    @property
    def least(self) -> float:
        return self._least.item(-1)

    @staticmethod
    def first_outside(priorities: np.ndarray, limit: float) -> int:
        """Return the position of the first priority that is not from 0 to `limit`, or -1."""
        return _first_outside(priorities, limit)

    def set(self, slots: np.ndarray, priorities: np.ndarray, floor: float, alpha: float) -> float:
        """Give each slot the mass `max(priority, floor) ** alpha`, and return the largest priority."""
        return _set(self._sums, self._least, self._starts, slots, priorities, floor, alpha)

    def erase(self, slots: np.ndarray) -> None:
        self.masses[slots] = 0
        _refresh(self._sums, self._least, self._starts, slots)

    def draw(self, uniforms: np.ndarray, replace: bool) -> np.ndarray:
        """Turn numbers in [0, 1) into slots. Without `replace`, each is drawn from those that are left."""
        if replace:
            return _descend(self._sums, self._starts, uniforms)
        return _descend_distinct(self._sums, self._least, self._starts, uniforms)


def _aligned_zeros(count: int) -> np.ndarray:
    spare = np.zeros(count + _FAN_OUT)
    skip = -spare.ctypes.data // spare.itemsize % _FAN_OUT
    return spare[skip : skip + count]


@_kernel
def _first_outside(values: np.ndarray, limit: float) -> int:
    for at in range(len(values)):
        if not 0 <= values[at] <= limit:
            return at
    return -1


@_kernel
def _set(
    sums: np.ndarray,
    least: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    priorities: np.ndarray,
    floor: float,
    alpha: float,
) -> float:
    largest = floor
    for at in range(len(slots)):
        sums[slots[at]] = max(priorities[at], floor) ** alpha
        largest = max(largest, priorities[at])
    _refresh(sums, least, starts, slots)
    return largest


@_kernel
def _refresh(sums: np.ndarray, least: np.ndarray, starts: np.ndarray, slots: np.ndarray) -> None:
    one = np.uint64(1)
    for level in range(1, len(starts)):
        below, here = sums[starts[level - 1] : starts[level]], sums[starts[level] :]
        # Positive floats sort as their bits do. Less one, the bits of 0 wrap round to the largest, with no branch.
        least_below = (below if level == 1 else least[starts[level - 1] - starts[1] :]).view(np.uint64)
        least_here = least[starts[level] - starts[1] :].view(np.uint64)
        nodes = len(below) // _FAN_OUT
        previous = -1
        for at in range(min(len(slots), nodes)):
            # Near the root there are fewer nodes than slots, so all of them are redone.
            node = at if nodes <= len(slots) else slots[at] >> (3 * level)
            if node == previous:
                continue
            previous = node
            total, smallest = 0.0, ~np.uint64(0)
            for offset in range(_FAN_OUT):
                child = np.uint64(node * _FAN_OUT + offset)  # Unsigned, so numba adds no test for negative indices.
                total += below[child]
                smallest = min(smallest, least_below[child] - one)
            here[node], least_here[node] = total, smallest + one


@_kernel
def _descend(sums: np.ndarray, starts: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    nodes = np.zeros(len(uniforms), np.intp)
    remaining = uniforms * sums[-1]
    passed = np.zeros(_FAN_OUT + 1)
    for level in range(len(starts) - 2, -1, -1):
        masses = sums[starts[level] :]
        for at in range(len(nodes)):
            first, target = nodes[at] * _FAN_OUT, remaining[at]
            total, child = 0.0, 0
            for offset in range(_FAN_OUT):
                total += masses[np.uint64(first + offset)]
                passed[offset + 1] = total
                child += total <= target
            if child == _FAN_OUT:  # Rounding carried the target past the end: take the last child with any mass.
                child -= 1
                while child and not masses[first + child]:
                    child -= 1
            nodes[at], remaining[at] = first + child, target - passed[np.uint64(child)]
    return nodes


@_kernel
def _descend_distinct(sums: np.ndarray, least: np.ndarray, starts: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    slots = np.empty(len(uniforms), np.intp)
    masses = np.empty(len(uniforms))
    for at in range(len(uniforms)):
        slots[at] = _descend(sums, starts, uniforms[at : at + 1])[0]
        masses[at] = sums[slots[at]]
        sums[slots[at]] = 0
        _refresh(sums, least, starts, slots[at : at + 1])
    for at in range(len(slots)):
        sums[slots[at]] = masses[at]
    _refresh(sums, least, starts, slots)
    return slots
