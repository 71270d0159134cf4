"""One vocabulary for numpy arrays, torch tensors, and the dicts and tuples that nest them.

Nothing here imports torch before the caller has: a value cannot be a tensor unless torch is loaded.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Path = tuple[Any, ...]


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def has_rows(value: Any) -> bool:
    """Tell a column from a constant, such as a flag or a 0-d array."""
    return getattr(value, "ndim", 0) > 0


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(function, value) for key, value in tree.items()}
    if isinstance(tree, tuple):
        return tuple(map_leaves(function, value) for value in tree)
    return function(tree)


def leaves(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each leaf with the keys that lead to it, in the order that `map_leaves` visits them."""
    if isinstance(tree, (dict, tuple)):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(value, (*path, key))
    else:
        yield path, tree


def path_name(path: Path) -> str:
    return "/".join(map(str, path))


def object_array(values: Sequence[Any]) -> np.ndarray:
    """Return a 1-D array that holds these very objects, whatever their own shape."""
    return np.fromiter(values, object, len(values))


def from_list(values: Sequence[Any]) -> Any:
    """Return a column with one row per value. Only numbers of one shape become a numeric array."""
    if values and is_tensor(values[0]):
        return sys.modules["torch"].stack(list(values))
    try:
        array = np.asarray(values)
    except ValueError:
        return object_array(values)
    return array if array.dtype.kind in "biufc" else object_array(values)


def to_numpy(value: Any) -> np.ndarray:
    """Return the values as an array, without a copy where numpy can hold them as they are."""
    if is_tensor(value):
        narrow_float = value.is_floating_point() and value.element_size() < 4
        return (value.float() if narrow_float else value).numpy(force=True)
    return from_list(value) if isinstance(value, list) else np.asarray(value)


def to_tensor(value: Any, device: Any = None) -> Any:
    import torch

    if isinstance(value, np.ndarray):
        # Torch has neither read-only tensors nor negative strides.
        shareable = value.flags.writeable and (not value.ndim or min(value.strides) >= 0)
        value = torch.from_numpy(value if shareable else value.copy())
        # Without waiting for the device. CUDA stages pageable memory before it returns, so the array may change.
        return value if device is None else value.to(device, non_blocking=True)
    return torch.as_tensor(value, device=device)


def tensor_bits(tensor: Any) -> tuple[np.ndarray, str]:
    """Return a tensor's exact bits and its dtype's name. Types that numpy lacks pass as integers."""
    torch = sys.modules["torch"]
    name = str(tensor.dtype).removeprefix("torch.")
    if name.startswith(("bfloat", "float8")):
        tensor = tensor.detach().view(torch.int16 if tensor.element_size() == 2 else torch.int8)
    return tensor.numpy(force=True), name


def tensor_from_bits(bits: np.ndarray, dtype: str, device: Any = None) -> Any:
    return to_tensor(bits, device).view(getattr(sys.modules["torch"], dtype))


def take(column: Any, rows: np.ndarray) -> Any:
    if isinstance(column, np.ndarray):
        return column.take(rows, 0)  # Several times as fast as indexing, on rows of a few numbers.
    return column[rows]


def zeros(column: Any, count: int) -> Any:
    """Return `count` blank rows that are otherwise like those of `column`."""
    shape = (count, *column.shape[1:])
    if is_tensor(column):
        return column.new_zeros(shape)
    return np.empty(shape, object) if column.dtype == object else np.zeros(shape, column.dtype)


def spread(column: Any, rows: np.ndarray, count: int) -> Any:
    """Return `count` blank rows, with those of `column` placed at `rows`."""
    result = zeros(column, count)
    if isinstance(column, np.ndarray) and column.ndim > 1 and column.size and column.dtype != object:
        # As one opaque item, a row moves in a single copy instead of a loop over its numbers.
        item = np.dtype((np.void, column[0].nbytes))
        flat = np.ascontiguousarray(column).reshape(-1)
        result.reshape(-1).view(item)[rows] = flat.view(item)
    else:
        result[rows] = column
    return result


def concatenate(parts: Sequence[Any]) -> Any:
    return sys.modules["torch"].cat(parts) if is_tensor(parts[0]) else np.concatenate(parts)


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `start, start + 1, ...` for each run, end to end."""
    ends = lengths.cumsum()
    positions = (starts - ends + lengths).repeat(lengths)
    positions += np.arange(len(positions))
    return positions


def as_dict(columns: Any, what: str) -> dict[Any, Any]:
    if isinstance(columns, dict):
        return columns
    if not isinstance(columns, Mapping):
        raise TypeError(f"{what} must be a dict, not {type(columns).__name__}")
    return dict(columns)
