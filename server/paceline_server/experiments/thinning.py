"""Ways to keep few of many points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.void]
"""Records in the order of their field `seq`. Their field `value` is NaN where the chart has a gap."""


def thin(points: Points, limit: int) -> Points:
    """Return at most `limit` points that draw like all of them.

    Those are both ends, and from each of equal stretches of reports the lowest, the highest and the first gap.
    """
    if len(points) <= limit:
        return points
    seq, values = points["seq"], np.ascontiguousarray(points["value"])
    gaps = np.isnan(values)
    stretches = (limit - 2) // (3 if gaps.any() else 2)
    edges = np.linspace(int(seq[0]), int(seq[-1]), stretches, endpoint=False, dtype=seq.dtype)
    starts = np.unique(np.searchsorted(seq, edges))
    lengths = np.diff(starts, append=len(points))
    extremes = (values == np.repeat(extreme.reduceat(values, starts), lengths) for extreme in (np.fmin, np.fmax))
    kept = [np.array([0, len(points) - 1])]
    for wanted in (*extremes, gaps):
        hits = np.append(np.flatnonzero(wanted), len(points) - 1)
        kept.append(hits[np.searchsorted(hits, starts)])  # A stretch with no hit repeats that of a later one.
    return points[np.unique(np.concatenate(kept))]


def spread(seqs: Sequence[int] | NDArray[np.integer], limit: int) -> list[int]:
    """Return the positions of at most `limit` of these rising numbers, evenly apart and with the last.

    Each is the last of a stretch whose length is a power of two. What is dropped is thus never wanted again, and
    keeping only the result as more numbers come ends in the same choice as making it once.
    """
    if not len(seqs):
        return []
    stride = 1
    while (seqs[-1] - 1) // stride >= limit:
        stride *= 2
    stretch = (np.asarray(seqs) - 1) // stride
    return np.flatnonzero(np.diff(stretch, append=limit)).tolist()
