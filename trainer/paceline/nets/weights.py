"""Where each named weight lies in a few flat arrays, and how it starts."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from paceline.nets.backend import Array, Backend

Shape = tuple[int, ...]
Initializer = Callable[[np.random.Generator, Shape], np.ndarray]


def constant(value: float | np.ndarray) -> Initializer:
    return lambda _, shape: np.full(shape, value)


def uniform(fan_in: int) -> Initializer:
    """torch's default."""
    return lambda rng, shape: rng.uniform(-1, 1, shape) / math.sqrt(fan_in)


def orthogonal(gain: float) -> Initializer:
    def draw(rng: np.random.Generator, shape: Shape) -> np.ndarray:
        rows, columns = shape[0], math.prod(shape[1:])
        q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
        q *= np.sign(np.diag(r))
        return gain * (q if rows >= columns else q.T)

    return draw


class Weights(dict[str, Array]):
    """Arrays by name, with the backend `xp` that computes on them."""

    def __init__(self, xp: Backend, arrays: Mapping[str, Array]) -> None:
        super().__init__(arrays)
        self.xp = xp


class _Slot(NamedTuple):
    start: int
    stop: int
    shape: Shape
    initializer: Initializer


class Layout:
    """The first part of a weight's dotted name is its group. A group is one flat array, with one optimiser."""

    def __init__(self) -> None:
        self.groups: dict[str, dict[str, _Slot]] = {}

    def add(self, name: str, shape: Shape, initializer: Initializer) -> str:
        slots = self.groups.setdefault(name.partition(".")[0], {})
        if name not in slots:
            start = max((slot.stop for slot in slots.values()), default=0)
            slots[name] = _Slot(start, start + math.prod(shape), shape, initializer)
        return name

    def initial(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {
            group: np.concatenate([slot.initializer(rng, slot.shape).ravel() for slot in slots.values()], dtype="f4")
            for group, slots in self.groups.items()
        }

    def views(self, flat: Mapping[str, Array]) -> dict[str, Array]:
        """Return the weights of these groups by name, sharing the flat arrays' memory."""
        return {
            name: array[slot.start : slot.stop].reshape(slot.shape)
            for group, array in flat.items()
            for name, slot in self.groups[group].items()
        }
