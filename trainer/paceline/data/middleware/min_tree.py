"""Finding the few small values among many, in numpy alone."""

import numpy as np

_FAN_OUT = 64


class MinTree:
    """Values by slot, under levels of lower bounds. Raising a value leaves its bounds low until a search meets them."""

    def __init__(self, capacity: int) -> None:
        self._levels: list[np.ndarray] = []
        while True:
            capacity = -(-capacity // _FAN_OUT)
            self._levels.append(np.full(capacity * _FAN_OUT, np.inf))
            if capacity == 1:
                break
        self.values = self._levels[0]

    def set(self, slots: np.ndarray, values: np.ndarray) -> None:
        self.values[slots] = values
        for level in self._levels[1:]:
            slots = slots // _FAN_OUT
            np.minimum.at(level, slots, values)

    def pop_below(self, limit: float) -> np.ndarray:
        """Return, in order, the slots whose value is below `limit`, and set those values to infinity."""
        nodes = np.flatnonzero(self._levels[-1] < limit)
        if not len(nodes):
            return nodes
        visited = []
        for level in self._levels[-2::-1]:
            visited.append(nodes)
            rows, children = (level.reshape(-1, _FAN_OUT).take(nodes, 0) < limit).nonzero()
            nodes = nodes[rows] * _FAN_OUT + children
        self.values[nodes] = np.inf
        for below, level, parents in zip(self._levels, self._levels[1:], reversed(visited), strict=False):
            level[parents] = below.reshape(-1, _FAN_OUT).take(parents, 0).min(1)
        return nodes
