"""A run's metrics as arrays of points: whole, or thinned for drawing."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from paceline_server.experiments.models import Run, chunks
from paceline_server.experiments.models.chunks import CHUNK_REPORTS, OUTLINE_POINTS, PLACES, POINT
from paceline_server.experiments.thinning import Points, thin

Series = dict[str, Points]
"""By metric, records of seq, iteration, env_steps, updates, seconds and value. A report without it has no record."""


def read_series(run: Run, keys: Collection[str] = (), first: int = 1, last: int | None = None) -> Series:
    """Return every point of the metrics `keys`, or of all but single workers', from report `first` to `last`."""
    return _read(run, _chosen(run, keys), *_bounds(run, first, last))


def read_thinned(run: Run, keys: Collection[str], points: int, first: int = 1, last: int | None = None) -> Series:
    """Likewise, with at most `points` points for each metric. Thinning keeps both ends, spikes and gaps."""
    keys, (first, last) = _chosen(run, keys), _bounds(run, first, last)

    def read(packed: int) -> Series:
        whole = range(-((1 - first) // CHUNK_REPORTS), min(last, packed) // CHUNK_REPORTS)
        if not whole:
            return _read(run, keys, first, last)
        before, after = (first, whole.start * CHUNK_REPORTS), (whole.stop * CHUNK_REPORTS + 1, last)
        return chunks.joined([_read(run, keys, *before), _outline(run, keys, whole, points), _read(run, keys, *after)])

    return {key: thin(series, points) for key, series in sorted(chunks.steadily(run, read).items())}


def _chosen(run: Run, keys: Collection[str]) -> Collection[str]:
    return keys or [name for name in chunks.metric_names(run) if not chunks.is_of_one_worker(name)]


def _bounds(run: Run, first: int, last: int | None) -> tuple[int, int]:
    return min(max(first, 1), run.seq + 1), run.seq if last is None else min(last, run.seq)


def _read(run: Run, keys: Collection[str], first: int, last: int, at_most: int | None = None) -> Series:
    if first > last or not keys:
        return {}
    columns = chunks.read_columns(run, keys, first, last)
    places = columns.pop(PLACES)
    return {key: chunks.placed(thin(own, at_most) if at_most else own, places) for key, own in columns.items()}


def _outline(run: Run, keys: Collection[str], numbers: range, points: int) -> Series:
    """Return enough of these chunks to choose `points` points from. Their outlines do, unless those are too few."""
    outlines, lengths = defaultdict(list), Counter[str]()
    found = run.chunks.filter(number__range=(numbers[0], numbers[-1]), key__in=set(keys) - {PLACES})
    for key, length, outline in found.order_by("number").values_list("key", "length", "outline"):
        outlines[key].append(outline)
        lengths[key] += length
    series = {key: np.frombuffer(b"".join(own), POINT) for key, own in outlines.items()}
    plenty = points * CHUNK_REPORTS // OUTLINE_POINTS
    coarse = [key for key, outline in series.items() if len(outline) < lengths[key] < plenty]
    return series | _read(run, coarse, numbers.start * CHUNK_REPORTS + 1, numbers.stop * CHUNK_REPORTS, 4 * points)
