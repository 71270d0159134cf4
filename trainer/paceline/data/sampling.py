"""The phases of a draw that decide which rows come out."""

import numpy as np

from paceline.data.hooks import BLANK, NO_SLOTS, Draw, Stack
from paceline.data.labels import dense_ids
from paceline.data.meta import with_none_for_gaps
from paceline.data.table import Table


class NotEnoughRows(ValueError):
    """The buffer cannot fill this sample yet."""


def uniform(rng: np.random.Generator, count: int, size: int, replace: bool) -> np.ndarray:
    """Return `size` numbers below `count`."""
    if not replace:
        return rng.choice(count, size, replace=False)
    # A third of the time of `rng.integers`. The product never rounds up to `count`, and the bias is count / 2**53.
    numbers = rng.random(size)
    numbers *= float(count)
    return numbers.astype(np.intp)


def random_window(rng: np.random.Generator, rows: np.ndarray, length: int, whole: bool = True) -> np.ndarray:
    """Return up to `length` consecutive rows. Unless it must be `whole`, the window may start at any row."""
    start = rng.integers(max(len(rows) - length, 0) + 1 if whole else len(rows))
    return rows[start : start + length]


def choose_rows(table: Table, stack: Stack, rng: np.random.Generator, draw: Draw, lenient: bool) -> np.ndarray:
    available = len(draw.ranks)
    if not _fit(draw, available, lenient, "rows"):
        return NO_SLOTS
    if stack.choose:
        return stack.choose[0](draw)
    picks = uniform(rng, available, draw.size, draw.replace)
    if not draw.narrowed:
        return table.ledger.unordered(picks)
    ranks = draw.ranks
    return table.ledger.ordered(ranks.start + ranks.step * picks if isinstance(ranks, range) else ranks[picks])


def choose_groups(
    table: Table, stack: Stack, rng: np.random.Generator, draw: Draw, lenient: bool, unroll_len: int | None
) -> list[np.ndarray]:
    key = draw.options["groupby"]
    candidates = draw.groups = _group(table, draw.candidates(), key, unroll_len or 1)
    kind = f"groups by {key!r}" + (f" of {unroll_len} rows or more" if unroll_len else "")
    if not _fit(draw, len(candidates), lenient, kind):
        return []
    picks = stack.choose[0](draw) if stack.choose else uniform(rng, len(candidates), draw.size, draw.replace)
    groups = draw.chosen = [candidates[pick] for pick in picks]
    if unroll_len:
        groups = [random_window(rng, group, unroll_len) for group in groups]
    for reshape in stack.reshape:
        groups = reshape(groups)
    return groups


def used_in(groups: list[np.ndarray]) -> np.ndarray:
    """Return the rows that these groups use. A row that is repeated as padding is used once."""
    return np.concatenate([NO_SLOTS, *(np.unique(group[group != BLANK]) for group in groups)])


def _fit(draw: Draw, available: int, lenient: bool, kind: str) -> int:
    """Return the size of the draw, cut down to what there is if `lenient`."""
    if draw.size > available and not (draw.replace and available):
        if not lenient:
            advice = "Pass replace=True or ignore_insufficient=True" if available else "Push more rows"
            raise NotEnoughRows(f"cannot sample {draw.size} {kind}: {available} can be drawn. {advice}.")
        draw.size = available
    return draw.size


def _group(table: Table, slots: np.ndarray, key: str, shortest: int) -> list[np.ndarray]:
    """Return the slots of each group, oldest first. Rows that lack the key are in no group."""
    if not len(slots):
        return []
    if key not in table.meta.columns:
        raise KeyError(f"cannot group by {key!r}: the rows' meta has only {sorted(table.meta.columns)}")
    labels = with_none_for_gaps(table.meta.columns[key][slots])
    if labels.dtype == object:
        labelled = np.array([label is not None for label in labels])
        slots, labels = slots[labelled], labels[labelled]
    ids = dense_ids(labels)
    grouped, sizes = slots[ids.argsort(kind="stable")], np.bincount(ids)
    spans = zip(sizes.cumsum().tolist(), sizes.tolist(), strict=True)
    return [grouped[end - size : end] for end, size in spans if size >= shortest]
