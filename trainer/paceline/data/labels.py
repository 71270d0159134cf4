"""Dense ids for arbitrary labels."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from paceline.data import arrays

_WHOLE_WITHIN = 1e-6


def dense_ids(labels: Iterable[Any]) -> np.ndarray:
    """Return an id from 0 to G - 1 for each label, the same for equal labels.

    Numbers keep their order. Other labels are numbered as they first appear. Floats that are all within 1e-6 of whole
    numbers count as those numbers.
    """
    if isinstance(labels, str | bytes):
        raise TypeError("labels must be a sequence with one label for each row, not a single string")
    if arrays.is_tensor(labels) or isinstance(labels, np.ndarray):
        array = np.atleast_1d(arrays.to_numpy(labels))
        if array.size != len(array):
            raise ValueError(f"labels must have one entry for each row, not shape {array.shape}")
        if array.dtype.kind in "biuf":
            return _rank_numbers(array.reshape(-1))
        labels = array.reshape(-1).tolist()
    return _number_objects(labels if isinstance(labels, list) else list(labels))


def _rank_numbers(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind == "f":
        whole = np.rint(numbers)
        if np.allclose(numbers, whole, rtol=0, atol=_WHOLE_WITHIN, equal_nan=True):
            numbers = whole
    elif numbers.dtype.kind == "i" and len(numbers) and int(numbers.max()) - int(numbers.min()) < 4 * len(numbers):
        # Counting beats sorting while the table is no larger than a few copies of the input.
        offsets = numbers.astype(np.int64) - numbers.min()
        return ((np.bincount(offsets) > 0).cumsum() - 1).take(offsets)
    return np.unique(numbers, return_inverse=True)[1].astype(np.int64, copy=False)


def _number_objects(labels: list[Any]) -> np.ndarray:
    if labels and arrays.is_tensor(labels[0]):  # Tensors hash by identity.
        return dense_ids(arrays.from_list(labels))
    first_seen: dict[Any, int] = {}
    try:
        firsts = np.fromiter(map(first_seen.setdefault, labels, range(len(labels))), np.int64, len(labels))
    except TypeError as error:
        raise TypeError(f"labels must be hashable: {error}") from None
    distinct = list(first_seen)
    ids = np.arange(len(distinct))
    kinds = set(map(type, distinct))
    if distinct and all(issubclass(kind, Real) for kind in kinds):
        # Beyond 2**53 only Python's own comparison of ints with floats is exact.
        exact = not any(abs(label) >= 2**53 for label in distinct)
        ids = _rank_numbers(np.array(distinct, np.float64) if exact else arrays.object_array(distinct))
    by_first = np.empty(len(labels), np.int64)
    by_first[np.fromiter(first_seen.values(), np.int64, len(distinct))] = ids
    return by_first.take(firsts)
