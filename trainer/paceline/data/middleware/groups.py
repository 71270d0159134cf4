"""Cutting and padding the groups of `sample(groupby=...)`."""

from typing import Literal

import numpy as np

from paceline.data.arguments import positive
from paceline.data.hooks import BLANK, Middleware
from paceline.data.sampling import random_window


class group_sample(Middleware):
    """Keep at most `size_in_group` rows of each group: a random window if `ordered_in_group`, else a random subset.

    With `max_use_in_group` the window is as full as the group allows. Without, it may start at any row.
    """

    needs_groups = True

    def __init__(self, size_in_group: int, ordered_in_group: bool = True, max_use_in_group: bool = True) -> None:
        self.size = positive(size_in_group, "size_in_group")
        self.ordered = ordered_in_group
        self.whole = max_use_in_group
        self.rule = f"Cuts each group to at most {self.size:,} rows."

    def reshape(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        rng = self.buffer.rng
        if self.ordered:
            return [random_window(rng, group, self.size, self.whole) for group in groups]
        return [rng.choice(group, min(self.size, len(group)), replace=False) for group in groups]


class padding(Middleware):
    """Make every group as long as the longest, with `"random"` rows of its own or with blank rows (`"none"`)."""

    needs_groups = True

    def __init__(self, policy: Literal["random", "none"] = "random") -> None:
        if policy not in ("random", "none"):
            raise ValueError(f"padding's policy must be 'random' or 'none', not {policy!r}")
        self.policy = policy
        self.rule = f"Fills up short groups with {'repeats of their own' if policy == 'random' else 'blank'} rows."

    def reshape(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        longest = max(map(len, groups))
        return [np.concatenate([group, self._filler(group, longest - len(group))]) for group in groups]

    def _filler(self, group: np.ndarray, count: int) -> np.ndarray:
        return self.buffer.rng.choice(group, count) if self.policy == "random" else np.full(count, BLANK)
