"""Rates and histograms for a buffer, at a cost that does not depend on its size."""

from collections import deque
from time import perf_counter
from typing import Any

import numpy as np

from paceline.data.ledger import Ledger

_BINS = 24
_PROBED_ROWS = 1024
# Multiples of the golden ratio spread evenly over [0, 1), and fall in step with no interleaving of envs.
_SPREAD = np.arange(_PROBED_ROWS) * (5**0.5 - 1) / 2 % 1
_RATE_SECONDS = 5.0


def probe(ledger: Ledger) -> np.ndarray:
    """Return every live slot of a small buffer, or an even spread of those of a large one."""
    small = ledger.count <= _PROBED_ROWS
    return ledger.unordered(np.arange(ledger.count) if small else (_SPREAD * ledger.count).astype(np.intp))


def histogram(values: np.ndarray, total: int, logarithmic: bool = False) -> dict[str, list[Any]]:
    """Bin a fair share of `total` values, with counts that add up to `total`. Integers get whole-number edges."""
    if not len(values):
        return {"edges": [0.0, 1.0], "counts": [0]}
    scaled = np.log(values) if logarithmic else values
    low, span = scaled.min().item(), (scaled.max() - scaled.min()).item()
    if values.dtype.kind in "iu":
        width = span // _BINS + 1
        bins = span // width + 1
    else:
        width, bins = (span / _BINS, _BINS) if span > 1e-9 * max(1, abs(low)) else (1.0, 1)
    counts = np.bincount(np.minimum(((scaled - low) / width).astype(np.intp), bins - 1), minlength=bins)
    running = np.zeros(bins + 1, np.int64)
    running[1:] = counts.cumsum() * total // len(values)
    edges = low + width * np.arange(bins + 1.0)
    return {"edges": (np.exp(edges) if logarithmic else edges).tolist(), "counts": np.diff(running).tolist()}


class Rates:
    """Rows pushed and sampled per second, since the latest reading that is at least five seconds old."""

    def __init__(self, ledger: Ledger) -> None:
        self._readings = deque([(perf_counter(), ledger.pushed, ledger.sampled)], maxlen=1024)

    def read(self, ledger: Ledger) -> tuple[float, float]:
        now = perf_counter()
        while len(self._readings) > 1 and self._readings[1][0] < now - _RATE_SECONDS:
            self._readings.popleft()
        then, pushed, sampled = self._readings[0]
        self._readings.append((now, ledger.pushed, ledger.sampled))
        seconds = max(now - then, 1e-9)
        return max(ledger.pushed - pushed, 0) / seconds, max(ledger.sampled - sampled, 0) / seconds
