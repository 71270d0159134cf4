"""The interquartile mean over seeds, and its bootstrap interval (Agarwal et al. 2021)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
RESAMPLES = 2000


class Estimate(NamedTuple):
    """An array of shape [points] each. `iqm` is NaN where no run has a value, the bounds where fewer than two do."""

    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray


def _middle(count: int) -> slice:
    """The ranks that are left without the lowest and the highest quarter, each rounded down."""
    return slice(count // 4, count - count // 4)


@lru_cache(maxsize=64)
def _resamples(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of each rank in each distinct resample's mean, as [count, distinct], and how often each came.

    Drawing ranks is the same as drawing values, and it needs sorting only once for all the points of all curves.
    """
    ranks = np.sort(np.random.default_rng(count).integers(count, size=(RESAMPLES, count)))[:, _middle(count)]
    weights = np.zeros((count, RESAMPLES))
    np.add.at(weights, (ranks, np.arange(RESAMPLES)[:, None]), 1 / ranks.shape[1])
    return np.unique(weights, axis=1, return_counts=True)


def _interval(ordered: np.ndarray) -> np.ndarray:
    """Return the bounds, as [2, points], for values of shape [points, runs] that are sorted at each point."""
    weights, repeats = _resamples(ordered.shape[1])
    means = np.einsum("pr,rd->pd", ordered, weights)  # BLAS would wake its threads, at ten times the cost.
    order, tail = means.argsort(), round(RESAMPLES * (1 - CONFIDENCE) / 2)
    below, points = repeats[order].cumsum(1), np.arange(len(means))
    return means[points, order[points, [(below > tail).argmax(1), (below >= RESAMPLES - tail).argmax(1)]]]


def estimate(values: np.ndarray) -> Estimate:
    """Return the interquartile mean of [runs, points] over the runs, with its percentile interval. NaN is left out."""
    ordered, counts = np.sort(values.T), np.count_nonzero(~np.isnan(values), axis=0)
    iqm, low, high = np.full((3, len(counts)), np.nan)
    for count in np.unique(counts[counts > 0]).tolist():
        at = counts == count
        present = ordered[at, :count]
        iqm[at] = present[:, _middle(count)].mean(1)
        if count > 1:
            lowest, highest = _interval(present)
            # Rounding must not put the mean of equal values outside its own interval.
            low[at], high[at] = np.minimum(lowest, iqm[at]), np.maximum(highest, iqm[at])
    return Estimate(iqm, low, high, counts)
