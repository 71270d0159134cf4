"""Statistics of groups of scores, and the advantages built on them. Torch is imported on first use."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from paceline.data import arrays
from paceline.data.labels import dense_ids

if TYPE_CHECKING:
    from torch import Tensor


def as_torch_index(labels: Any, device: Any = None) -> "Tensor":
    """Return an int64 id from 0 to G - 1 for each label, on `device` or else on that of the labels.

    Numbers keep their order. Other hashable labels are numbered as they first appear.
    """
    if device is None and arrays.is_tensor(labels):
        device = labels.device
    return arrays.to_tensor(dense_ids(labels), device)


def group_mean_std(scores: Any, gidx: Any, eps: float = 0.0, device: Any = None) -> tuple["Tensor", "Tensor", "Tensor"]:
    """Return the mean, the sample standard deviation and the size of each group. All have shape [G].

    `gidx` gives each score's group, as from `as_torch_index`. NaN scores are left out. `eps` is a floor on the
    variance. A group of fewer than two gets mean 0 and std 1, so that normalising by them changes nothing.
    """
    groups = _Groups.of(scores, gidx, device)
    mean, std = groups.mean, groups.variance() ** 0.5
    if eps:
        std = std.clip(min=eps**0.5)
    lone = groups.size < 2
    mean[lone], std[lone] = 0, 1
    return groups.result(mean), groups.result(std), groups.result(groups.size)


def grpo_advantages(scores: Any, gidx: Any, eps: float = 1e-6) -> "Tensor":
    """Return (score - group mean) / (group std + eps), as in DeepSeekMath (Shao et al. 2024).

    Here and in the other advantages, a NaN score, a group of one and a group of equal scores give exactly 0.
    """
    groups = _Groups.of(scores, gidx)
    scale = groups.variance() ** 0.5 + eps
    scale[scale == 0] = 1
    return groups.result(groups.centred() / scale[groups.ids])


def dr_grpo_advantages(scores: Any, gidx: Any) -> "Tensor":
    """Return score - group mean, as in Dr. GRPO (Liu et al. 2025)."""
    groups = _Groups.of(scores, gidx)
    return groups.result(groups.centred())


def rloo_advantages(scores: Any, gidx: Any) -> "Tensor":
    """Return score - the mean of the group's other scores, as in RLOO (Ahmadian et al. 2024)."""
    groups = _Groups.of(scores, gidx)
    return groups.result(groups.centred() * (groups.size / groups.others)[groups.ids])


def zero_variance_groups(scores: Any, gidx: Any) -> "Tensor":
    """Return whether each group's scores are all the same, so that it teaches nothing. Shape [G]."""
    return arrays.to_tensor(_Groups.of(scores, gidx).variance() == 0)


class _Groups:
    """Sums over groups, in double precision. The same code runs on numpy arrays and on tensors.

    The variance comes from centred scores, so a large offset costs no precision, and equal scores centre to exactly 0.
    """

    def __init__(self, scores: Any, ids: Any, double: bool) -> None:
        self._groups, self._double = _count_groups(ids, len(scores)), double
        self.ids: Any = ids.astype(np.intp, copy=False) if isinstance(ids, np.ndarray) else ids.long()
        self._scored, self._scored_ids, self._scores = None, self.ids, scores
        sums = self._sum(scores)
        if not math.isfinite(sums.sum()):
            if (abs(scores) == math.inf).any():
                raise ValueError("a score is infinite. Use NaN for a score that is to be left out.")
            self._scored = scores == scores
            self._scores, self._scored_ids = scores[self._scored], self.ids[self._scored]
            sums = self._sum(self._scores)
        self.size = self._sum(None)
        self.others = abs(self.size - 1) + (self.size == 1)
        """The size less one, but never 0."""
        divisor = self.size + (self.size == 0)
        self.mean = self._estimate = sums / divisor
        self._correction = None
        if scores.itemsize == sums.itemsize:
            # With no bits to spare the sum was rounded, and what is left over is the error of the mean.
            self._correction = self._sum(self._deviations()) / divisor
            self.mean = self._estimate + self._correction

    @classmethod
    def of(cls, scores: Any, gidx: Any, device: Any = None) -> "_Groups":
        if device is not None or not arrays.is_tensor(scores):
            scores = arrays.to_tensor(scores if arrays.is_tensor(scores) else arrays.to_numpy(scores), device)
        double = scores.is_floating_point() and scores.itemsize == 8
        if scores.is_cpu:  # Where numpy takes a fraction of torch's time for each small step.
            return cls(arrays.to_numpy(scores).ravel(), arrays.to_numpy(gidx).ravel(), double)
        return cls(scores.detach().ravel(), arrays.to_tensor(gidx, scores.device).ravel(), double)

    def variance(self) -> Any:
        squares = self._deviations()
        squares *= squares
        return self._sum(squares) / self.others

    def centred(self) -> Any:
        centred = self._deviations()
        return centred if self._scored is None else arrays.spread(centred, self._scored, len(self.ids))

    def result(self, values: Any) -> "Tensor":
        if isinstance(values, np.ndarray):
            return arrays.to_tensor(values.astype(np.float64 if self._double else np.float32, copy=False))
        return values if self._double else values.float()

    def _deviations(self) -> Any:
        deviations = (-self._estimate).take(self._scored_ids)
        deviations += self._scores
        if self._correction is not None:
            deviations -= self._correction.take(self._scored_ids)
        return deviations

    def _sum(self, weights: Any) -> Any:
        if isinstance(self.ids, np.ndarray):
            return np.bincount(self._scored_ids, weights, self._groups).astype(np.float64, copy=False)
        wide = self.ids.new_zeros(self._groups)
        wide = wide.float() if wide.is_mps else wide.double()  # Apple's GPUs have no float64.
        terms = wide.new_ones(len(self._scored_ids)) if weights is None else weights.to(wide)
        return wide.index_add_(0, self._scored_ids, terms)


def _count_groups(ids: Any, scores: int) -> int:
    if len(ids) != scores:
        raise ValueError(f"there are {scores} scores for {len(ids)} group ids")
    low, high = (ids.min().item(), ids.max().item()) if scores else (0, -1)
    if type(low) is not int or low < 0 or high > max(scores, 1 << 24):
        raise ValueError(f"group ids must be integers from 0, but run from {low} to {high}. Use as_torch_index.")
    return high + 1
