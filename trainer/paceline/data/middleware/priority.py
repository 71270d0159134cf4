"""Prioritised experience replay (Schaul et al. 2016), in its proportional form."""

from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.arguments import buffer_or_none, positive, within
from paceline.data.buffer import Buffer
from paceline.data.hooks import BLANK, NO_SLOTS, Draw, Middleware, Write

_FLOOR = 1e-6  # Lower priorities count as this one, so that every row can be drawn.
_SCANNED, _BLOCK = 2**17, 512


def _heaviest(masses: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of up to `count` of the largest positive masses, largest first."""
    # They lie in the blocks with the highest peaks, and a maximum is far quicker than a partition.
    blocks = np.arange(0, len(masses), _BLOCK)
    places = (blocks[np.argsort(-np.maximum.reduceat(masses, blocks))[:count], None] + np.arange(_BLOCK)).ravel()
    places = places[places < len(masses)]
    places = places[np.argsort(-masses[places])[:count]]
    return places[masses[places] > 0]


class PriorityExperienceReplay(Middleware):
    """Draw rows in proportion to `priority ** alpha`, and groups in proportion to their rows' mean of that.

    A new row's priority comes from its meta, or else from its own `priority` entry, or else is the largest seen.
    `priority_IS` in a sample's meta is `(least likely row's chance / this row's chance) ** beta`, where beta rises
    to 1 over `beta_steps` samples. The last three keywords are DI-engine's names for alpha, beta and beta_steps.
    """

    emits = ("priority_IS", "priority_idx")

    def __init__(
        self,
        buffer: Buffer | None = None,
        alpha: float = 0.6,
        beta: float = 0.4,
        beta_steps: int = 100_000,
        IS_weight: bool = True,
        *,
        priority_power_factor: float | None = None,
        IS_weight_power_factor: float | None = None,
        IS_weight_anneal_train_iter: int | None = None,
    ) -> None:
        buffer_or_none(buffer, "alpha")
        self.alpha = within(alpha if priority_power_factor is None else priority_power_factor, "alpha", 0, 10)
        self.first_beta = within(beta if IS_weight_power_factor is None else IS_weight_power_factor, "beta", 0, 1)
        self.beta_steps = positive(IS_weight_anneal_train_iter or beta_steps, "beta_steps")
        self.weighted = IS_weight
        self.rule = f"Draws each row in proportion to its priority to the power {self.alpha:g}."
        self._limit = 1e200 ** (1 / max(self.alpha, 1))  # Keeps the sum of all masses finite.
        self._largest, self._samples = 0.0, 0
        self._scan_from, self._leaders, self._guessed = 0, NO_SLOTS, False

    @property
    def beta(self) -> float:
        return self.first_beta + (1 - self.first_beta) * min(self._samples / self.beta_steps, 1)

    @property
    def max_priority(self) -> float:
        return self._largest or 1.0

    def highest(self, count: int) -> np.ndarray:
        """Return the indices of up to `count` rows of the highest priority, highest first. This scans the buffer."""
        return self.buffer.indices_at(_heaviest(self._tree.masses, count))

    def foremost(self, count: int) -> np.ndarray:
        """A call scans at most 131,072 slots: in a larger buffer the next ones in turn, with the last call's leaders.

        A tree of maxima would be exact at any size, but every update of a priority would pay for it.
        """
        uses, masses, start = self.buffer.uses, self._tree.masses, self._scan_from
        stop = min(start + _SCANNED, len(uses))

        def weight(slots: slice | np.ndarray) -> np.ndarray:
            # A row that came with no priority has the largest until it is drawn, which says nothing about it.
            return masses[slots] * (uses[slots] > 0) if self._guessed else masses[slots]

        slots = np.union1d(
            start + _heaviest(weight(slice(start, stop)), count), self._leaders[self._leaders < len(uses)]
        )
        self._leaders, self._scan_from = slots[_heaviest(weight(slots), count)], stop if stop < len(uses) else 0
        return self._leaders

    def reset(self) -> None:
        from paceline.data.middleware.sum_tree import SumTree

        self._tree = SumTree(self.buffer.capacity)
        self._largest, self._samples = 0.0, 0
        self._scan_from, self._leaders, self._guessed = 0, NO_SLOTS, False

    def admit(self, write: Write) -> None:
        if write.new:
            self._fill_in(write)
        priorities = write.numbers("priority")
        if priorities is None:
            return
        if (at := self._tree.first_outside(priorities, self._limit)) >= 0:
            raise ValueError(f"a priority must be finite and not negative, but row {at} has {priorities[at]}")
        write.meta["priority"] = priorities

    def written(self, slots: np.ndarray, write: Write) -> None:
        if "priority" in write.meta:
            self._largest = max(self._largest, self._tree.set(slots, write.meta["priority"], _FLOOR, self.alpha))

    def removed(self, slots: np.ndarray) -> None:
        self._tree.erase(slots)

    def choose(self, draw: Draw) -> np.ndarray:
        if draw.groups is not None:
            masses = self._group_masses(draw.groups)
            self._least_group = masses.min()
            return self._weighted_choice(masses, draw)
        if draw.narrowed:
            slots = draw.candidates()
            return slots[self._weighted_choice(self._tree.masses[slots], draw)]
        return self._tree.draw(self.buffer.rng.random(draw.size), draw.replace)

    def emit(self, draw: Draw) -> None:
        draw.meta["priority_idx"] = draw.slots
        if self.weighted:
            if draw.groups:
                sizes = [np.count_nonzero(group != BLANK) for group in draw.groups]
                ratios = (self._least_group / self._group_masses(draw.chosen)).repeat(sizes)
            else:
                ratios = self._tree.least / self._tree.masses.take(draw.slots)
            draw.meta["priority_IS"] = (ratios**self.beta).astype(np.float32)
        self._samples += 1

    def stats(self) -> dict[str, float]:
        return {"alpha": self.alpha, "beta": self.beta, "max_priority": self.max_priority}

    def measures(self, slots: np.ndarray) -> dict[str, np.ndarray]:
        return {"priority": np.maximum(self.buffer.meta_at("priority", slots).astype(np.float64), _FLOOR)}

    def state_dict(self) -> dict[str, Any]:
        return {"largest": self._largest, "samples": self._samples}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._largest, self._samples = state["largest"], state["samples"]

    def _fill_in(self, write: Write) -> None:
        """Give a priority to each new row whose meta has none."""
        given = write.meta.get("priority")
        if given is not None and given.dtype != object:
            return
        own = write.field("priority")
        if given is None and own is None:
            write.meta["priority"] = np.full(write.count, self.max_priority)
            self._guessed = True
        elif given is None and own is not None and own.dtype != object:
            write.meta["priority"] = own
        else:
            sources = [source for source in (given, own) if source is not None]
            rows = zip(*sources, strict=True)
            firsts = [next((value for value in row if value is not None), self.max_priority) for row in rows]
            write.meta["priority"] = arrays.object_array(firsts)

    def _group_masses(self, groups: list[np.ndarray]) -> np.ndarray:
        sizes = np.array([len(group) for group in groups])
        return np.add.reduceat(self._tree.masses[np.concatenate(groups)], sizes.cumsum() - sizes) / sizes

    def _weighted_choice(self, masses: np.ndarray, draw: Draw) -> np.ndarray:
        return self.buffer.rng.choice(len(masses), draw.size, draw.replace, masses / masses.sum())
