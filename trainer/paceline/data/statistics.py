"""Rates, histograms and the foremost rows of a buffer, at a cost that does not depend on its size."""

import reprlib
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.hooks import NO_SLOTS, Middleware
from paceline.data.ledger import Ledger
from paceline.data.table import Table

_BINS = 24
_PROBED_ROWS = 1024
# Multiples of the golden ratio spread evenly over [0, 1), and fall in step with no interleaving of envs.
_SPREAD = np.arange(_PROBED_ROWS) * (5**0.5 - 1) / 2 % 1
_RATE_SECONDS = 5.0
TOP_ROWS = 8
_SHOWN_COLUMNS, _SHOWN_NUMBERS, _SUMMARISED_NUMBERS = 16, 8, 4096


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


def stage(middleware: Middleware, ledger: Ledger) -> dict[str, Any]:
    """Describe one middleware. None can turn a row away but by an error, so each has admitted all that were pushed."""
    return {
        "name": middleware.name,
        "rule": middleware.rule,
        "admitted": ledger.pushed,
        "evicted": middleware.evicted,
        "drawable": middleware.drawable(ledger.count),
        "stats": middleware.stats(),
    }


def top_rows(table: Table, stack: Sequence[Middleware]) -> list[dict[str, Any]]:
    """Return the rows of the highest priority, with short text in place of each of their values."""
    slots = next(filter(len, (middleware.foremost(TOP_ROWS) for middleware in stack)), NO_SLOTS)
    if not len(slots):
        return []
    ledger, data = table.ledger, table.store.read(slots)
    if not isinstance(data, list):  # Off the GPU column by column, and not value by value.
        data = type(data).wrap(arrays.map_leaves(_on_host, data))
    facts = {
        "index": ledger.index.take(slots).tolist(),
        "priority": table.meta.columns["priority"].take(slots).astype(float).tolist(),
        "age": ledger.ages(slots).tolist(),
        "use_count": ledger.uses.take(slots).tolist(),
        "columns": map(_columns, table.store.rows(data, len(slots))),
    }
    return [dict(zip(facts, row, strict=True)) for row in zip(*facts.values(), strict=True)]


def _on_host(value: Any) -> Any:
    return arrays.to_numpy(value) if arrays.is_tensor(value) else value


def _columns(row: Any) -> dict[str, str]:
    leaves = arrays.leaves(dict(row) if isinstance(row, Mapping) else {"data": row})
    return {arrays.path_name(path): _summary(_on_host(value)) for path, value in islice(leaves, _SHOWN_COLUMNS)}


def _summary(value: Any) -> str:
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "biuf":
        return reprlib.repr(value)
    if value.size <= _SHOWN_NUMBERS:
        numbers = ", ".join(f"{x:.4g}" if type(x) is float else str(x) for x in value.ravel().tolist())
        return f"[{numbers}]" if value.ndim else numbers
    some = value.ravel()[:: value.size // _SUMMARISED_NUMBERS | 1]
    shape = "\N{MULTIPLICATION SIGN}".join(map(str, value.shape))
    return f"{shape} {value.dtype}, from {value.min():.4g} to {value.max():.4g}, mean about {some.mean():.3g}"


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
