"""Row operations applied to every column of a nested table. Constants pass through unchanged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.compression import Compressed


def select(tree: Any, rows: Any) -> Any:
    """Return a view of a slice of the rows, or a copy of the listed ones."""
    if isinstance(tree, dict):
        view = type(rows) is slice
        return {
            key: (value[rows] if view else value.take(rows, 0))
            if type(value) is np.ndarray and value.ndim
            else select(value, rows)
            for key, value in tree.items()
        }
    if isinstance(tree, tuple):
        return tuple(select(value, rows) for value in tree)
    if not arrays.has_rows(tree):
        return tree
    return tree[rows] if isinstance(rows, slice) else arrays.take(tree, rows)


def iterate_rows(tree: Any, count: int) -> Iterator[Any]:
    if not isinstance(tree, dict | tuple) or not count:
        return iter(tree) if arrays.has_rows(tree) else repeat(tree, count)
    values = tree.values() if isinstance(tree, dict) else tree
    rows = zip(*(iterate_rows(value, count) for value in values), strict=True) if values else repeat((), count)
    return map(dict, map(zip, repeat(list(tree)), rows)) if isinstance(tree, dict) else rows


def concat_columns(trees: Sequence[Any], path: arrays.Path = ()) -> Any:
    first = trees[0]
    if isinstance(first, dict):
        return {key: concat_columns(parts, (*path, key)) for key, parts in _transpose(trees, path)}
    if isinstance(first, tuple):
        return tuple(concat_columns(parts, (*path, at)) for at, parts in enumerate(zip(*trees, strict=True)))
    try:
        if type(first) is np.ndarray and first.ndim:
            return np.concatenate(trees)
        if isinstance(first, Compressed):
            raise ValueError("it is compressed in bulk. Call decompress_if_needed() first.")
        if arrays.has_rows(first):
            return arrays.concatenate(trees)
        if any(arrays.has_rows(other) or other != first for other in trees if other is not first):
            raise ValueError("it is a constant, and differs between the batches")
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot concatenate column {arrays.path_name(path)!r}: {error}") from None
    return first


def _transpose(dicts: Sequence[Any], path: arrays.Path) -> Iterable[tuple[Any, Sequence[Any]]]:
    """Return each key with its values in all the dicts."""
    keys = list(dicts[0])
    try:
        columns = [(key, [*map(dict.__getitem__, dicts, repeat(key))]) for key in keys]
        if sum(map(dict.__len__, dicts)) == len(keys) * len(dicts):
            return columns
    except (KeyError, TypeError):
        pass
    found = [set(tree) if isinstance(tree, dict) else set() for tree in dicts]
    names = sorted(arrays.path_name((*path, key)) for key in set.union(*found) - set.intersection(*found))
    raise ValueError(f"cannot concatenate: only some of the batches have {', '.join(names)}")


@dataclass(frozen=True)
class TensorInTransit:
    """Pickles a CPU tensor as an array. Torch would copy it into the stream, with all the storage that it views."""

    tensor: Any

    @classmethod
    def of(cls, leaf: Any) -> Any:
        return cls(leaf) if arrays.is_tensor(leaf) and leaf.is_cpu and not leaf.requires_grad else leaf

    def __reduce__(self) -> tuple[Any, ...]:
        return arrays.tensor_from_bits, arrays.tensor_bits(self.tensor)
