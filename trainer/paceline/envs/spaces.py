"""How an env's observations and actions become the arrays that networks use, and back.

Both descriptions are plain values, so a saved policy can act without its env.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces

from paceline.spec.defaults import ActionKind

Observation = list[np.ndarray]
"""A batch of observations as parts: one float32 matrix of all that is not an image, if any, then each image."""

_MIN_IMAGE_SIDE = 8
_MAX_CHANNELS_LAST = 4
_MAX_ONE_HOT = 100_000
_UNBOUNDED = 1e10
"""Envs write the largest float for "no bound" as often as they write infinity."""


class UnsupportedSpace(ValueError):
    pass


@dataclass(frozen=True)
class Leaf:
    """One array or integer inside an observation, found by following `path` through dicts and tuples."""

    path: tuple[str | int, ...]
    kind: Literal["numbers", "choices", "image"]
    shape: tuple[int, ...]
    counts: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()
    dtype: str = "float32"
    scale: float = 1.0
    """Takes an image's values to at most 1."""

    @cached_property
    def width(self) -> int:
        return sum(self.counts) if self.kind == "choices" else math.prod(self.shape)

    @cached_property
    def channels_last(self) -> bool:
        return len(self.shape) > 2 and self.shape[-1] <= _MAX_CHANNELS_LAST

    @cached_property
    def image_shape(self) -> tuple[int, int, int]:
        height, width = self.shape[-3:-1] if self.channels_last else self.shape[-2:]
        return self.width // (height * width), height, width

    def encode(self, observation: Any) -> np.ndarray:
        for key in self.path:
            observation = observation[key]
        value = np.asarray(observation)
        if value.shape != self.shape and not value.size == math.prod(self.shape) == 1:
            place = "".join(f"[{key!r}]" for key in self.path)
            raise ValueError(f"observation{place} has shape {value.shape}, but its space has {self.shape}.")
        if self.kind == "image":
            return (np.moveaxis(value, -1, -3) if self.channels_last else value).reshape(self.image_shape)
        if self.kind == "numbers":
            return value.reshape(-1)
        one_hot, offset = np.zeros(self.width, np.float32), 0
        for choice, count, start in zip(value.reshape(-1).tolist(), self.counts, self.starts, strict=True):
            if not start <= choice < start + count:
                raise ValueError(f"observation {choice} is outside its space, {start} to {start + count - 1}.")
            one_hot[offset + int(choice) - start] = 1
            offset += count
        return one_hot


def _choices(space: spaces.Discrete | spaces.MultiDiscrete) -> tuple[tuple[int, ...], tuple[int, ...]]:
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return tuple(np.ravel(counts).tolist()), tuple(np.ravel(space.start).tolist())


def _is_image(space: spaces.Box) -> bool:
    shape = space.shape
    if len(shape) == 2:  # A matrix of floats is more often a table, or stacked vectors.
        return space.dtype == np.uint8 and min(shape) >= 2 * _MIN_IMAGE_SIDE
    if len(shape) not in (3, 4):
        return False
    return min(shape[-3:-1] if shape[-1] <= _MAX_CHANNELS_LAST else shape[-2:]) >= _MIN_IMAGE_SIDE


def _leaves(space: Space, path: tuple[str | int, ...] = ()) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            yield from _leaves(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for position, member in enumerate(space.spaces):
            yield from _leaves(member, (*path, position))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts, starts = _choices(space)
        if sum(counts) > _MAX_ONE_HOT:
            raise UnsupportedSpace(f"{space} has more than {_MAX_ONE_HOT:,} values. Describe it as a Box.")
        yield Leaf(path, "choices", space.shape or (), counts, starts)
    elif isinstance(space, spaces.Box) and _is_image(space):
        brightest = float(np.abs([space.low, space.high]).max())
        dtype = "uint8" if space.dtype == np.uint8 else "float32"
        yield Leaf(path, "image", space.shape, dtype=dtype, scale=1 / brightest if 0 < brightest < _UNBOUNDED else 1.0)
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Leaf(path, "numbers", space.shape)
    else:
        raise UnsupportedSpace(
            f"{type(space).__name__} observations are not supported. "
            "Use Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of them."
        )


@dataclass(frozen=True)
class Observations:
    leaves: tuple[Leaf, ...]

    @classmethod
    def of(cls, space: Space) -> "Observations":
        leaves = tuple(leaf for leaf in _leaves(space) if leaf.width)
        if not leaves:
            raise UnsupportedSpace(f"{space} holds nothing to observe.")
        return cls(leaves)

    @cached_property
    def vectors(self) -> list[Leaf]:
        return [leaf for leaf in self.leaves if leaf.kind != "image"]

    @cached_property
    def images(self) -> list[Leaf]:
        return [leaf for leaf in self.leaves if leaf.kind == "image"]

    @cached_property
    def width(self) -> int:
        """Columns of the first part, or 0 if there are only images."""
        return sum(leaf.width for leaf in self.vectors)

    @cached_property
    def parts(self) -> list[tuple[tuple[int, ...], str]]:
        """The shape and dtype of each part of one observation."""
        images: list[tuple[tuple[int, ...], str]] = [(leaf.image_shape, leaf.dtype) for leaf in self.images]
        return [((self.width,), "float32"), *images] if self.width else images

    @cached_property
    def columns(self) -> list[str]:
        """Each part's column in a SampleBatch."""
        return ["obs", *(f"obs_{position}" for position in range(1, len(self.parts)))]

    @cached_property
    def next_columns(self) -> list[str]:
        return [f"new_{name}" for name in self.columns]

    @cached_property
    def _plain_shape(self) -> tuple[int, ...] | None:
        first, *others = self.leaves
        plain = not others and not first.path and first.kind == "numbers" and len(first.shape) == 1
        return first.shape if plain else None

    def empty(self, *rows: int) -> Observation:
        return [np.empty(rows + shape, dtype) for shape, dtype in self.parts]

    def write(self, observation: Any, into: Observation, row: int | tuple[int, int]) -> None:
        """Encode one raw observation as a row of `into`."""
        if type(observation) is np.ndarray and observation.shape == self._plain_shape:
            into[0][row] = observation
            return
        vector = [np.concatenate([leaf.encode(observation) for leaf in self.vectors])] if self.width else []
        for part, value in zip(into, vector + [leaf.encode(observation) for leaf in self.images], strict=True):
            part[row] = value

    def encode(self, observation: Any) -> Observation:
        """Return one raw observation as a batch of one."""
        batch = self.empty(1)
        self.write(observation, batch, 0)
        return batch


@dataclass(frozen=True)
class Actions:
    """Networks choose from 0 to count - 1, or between -1 and 1 for a bounded number. Buffers keep that scale."""

    shape: tuple[int, ...]
    dtype: str
    counts: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    @classmethod
    def of(cls, space: Space) -> "Actions":
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            return cls(space.shape or (), str(space.dtype), *_choices(space))
        if isinstance(space, spaces.MultiBinary):
            size = math.prod(space.shape)
            return cls(space.shape, str(space.dtype), (2,) * size, (0,) * size)
        if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
            low, high = tuple(space.low.ravel().tolist()), tuple(space.high.ravel().tolist())
            return cls(space.shape, str(space.dtype), low=low, high=high)
        raise UnsupportedSpace(
            f"{space} actions are not supported. Use Discrete, MultiDiscrete, MultiBinary or a Box of floats."
        )

    @cached_property
    def kind(self) -> ActionKind:
        if self.counts:
            return "multi-discrete" if self.shape else "discrete"
        return "bounded continuous" if self._bounded.all() else "unbounded continuous"

    @cached_property
    def width(self) -> int:
        """Outputs that a network needs: one for each choice, or each number."""
        return sum(self.counts) or len(self.low)

    def empty(self, *rows: int) -> np.ndarray:
        if self.kind == "discrete":
            return np.empty(rows, np.int64)
        return np.empty((*rows, len(self.counts or self.low)), np.int64 if self.counts else np.float32)

    def random(self, rng: np.random.Generator, *rows: int) -> np.ndarray:
        """Return uniformly random actions of a discrete or bounded space."""
        if self.counts:
            return rng.integers(self.counts[0], size=rows)
        return rng.uniform(-1, 1, (*rows, self.width)).astype(np.float32)

    def decode(self, actions: np.ndarray) -> Any:
        """Return a sequence with the env's own action for each row."""
        if self.kind == "discrete":
            return (actions + self.starts[0] if self.starts[0] else actions).tolist()
        if self.counts:
            return (actions + self.starts).astype(self.dtype).reshape(-1, *self.shape)
        centre, radius, low, high = self.scale
        numbers = np.minimum(np.maximum(actions * radius + centre, low), high).reshape(-1, *self.shape)
        return numbers if self.shape else [np.asarray(number) for number in numbers]

    @cached_property
    def _bounded(self) -> np.ndarray:
        return np.abs([self.low, self.high]).max(0) < _UNBOUNDED

    @cached_property
    def scale(self) -> list[np.ndarray]:
        """The centre and radius that take -1 to 1 onto each number's range, and its low and high."""
        low, high = np.where(self._bounded, self.low, -1), np.where(self._bounded, self.high, 1)
        return [np.array(values, self.dtype) for values in ((high + low) / 2, (high - low) / 2, self.low, self.high)]


@dataclass(frozen=True)
class Spaces:
    observations: Observations
    actions: Actions
