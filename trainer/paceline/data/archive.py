"""A nest of arrays, tensors and plain values as one safetensors file, with no pickle.

Arrays are stored under their paths, so any safetensors reader can open them. The nesting is JSON, kept in one more
tensor. There, a JSON object is always `{tag: content}`; everything else stands for itself.
"""

import json
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from paceline.data import arrays
from paceline.data.sample_batch import SampleBatch

_FORMAT = {"format": "paceline-tree-1"}
_TREE, _PACKED = "__tree__", "__packed__"
# safetensors limits its header to 100 MB, which a million rows of small arrays would pass.
_MOST_NAMED_ARRAYS = 10_000


def save_tree(path: str | os.PathLike[str], tree: Any) -> None:
    """Write `tree` to `path`, which holds either the old file or the whole new one at any moment."""
    writer = _Writer()
    layout = json.dumps(writer.encode(tree, ())).encode()
    stored = {_TREE: np.frombuffer(layout, np.uint8), _PACKED: np.frombuffer(writer.packed, np.uint8)}
    path = Path(path)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        save_file(writer.named | stored, partial, _FORMAT)
        partial.replace(path)
    except SafetensorError as error:
        raise OSError(f"cannot write {path}: {error}") from None
    finally:
        partial.unlink(missing_ok=True)


def load_tree(path: str | os.PathLike[str]) -> Any:
    """Read what `save_tree` wrote. Arrays are writable, and tensors come back on the CPU."""
    try:
        with safe_open(path, "numpy") as file:
            if file.metadata() != _FORMAT:
                raise ValueError(f"{path} is a safetensors file, but save_tree did not write it")
            return _Reader(file).decode(json.loads(file.get_tensor(_TREE).tobytes()))
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged, or is not a safetensors file: {error}") from None


class _Writer:
    def __init__(self) -> None:
        self.named: dict[str, np.ndarray] = {}
        self.packed = bytearray()

    def encode(self, value: Any, path: arrays.Path) -> Any:
        match value:
            case np.generic():
                return {"scalar": self.encode(np.asarray(value), path)}
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray() if value.dtype == object:
                return {"objects": [self.encode(list(value.flat), path), value.shape]}
            case np.ndarray() if value.dtype.kind in "biufcSUmM":
                return self._store(value, path)
            case list():
                return [self.encode(item, (*path, at)) for at, item in enumerate(value)]
            case tuple():
                return {"tuple": self.encode(list(value), path)}
            case SampleBatch():
                return {"batch": [self.encode(dict(value), path), value.padded_to]}
            case dict():
                return {"dict": [[self.encode(k, path), self.encode(v, (*path, k))] for k, v in value.items()]}
            case bytes():
                return {"bytes": self._store(np.frombuffer(value, np.uint8), path)}
            case _ if arrays.is_tensor(value):
                bits, dtype = arrays.tensor_bits(value)
                return {"tensor": [self._store(bits, path), dtype]}
        raise TypeError(
            f"cannot save the {type(value).__name__} at {arrays.path_name(path) or 'the root'} without pickle. "
            "Use arrays, tensors, numbers, strings, bytes, None, and dicts, lists and tuples of them."
        )

    def _store(self, array: np.ndarray, path: arrays.Path) -> dict[str, Any]:
        if array.dtype.kind in "biuf" and array.itemsize <= 8 and len(self.named) < _MOST_NAMED_ARRAYS:
            name = arrays.path_name(path)
            while name in self.named or name in ("", _TREE, _PACKED, "__metadata__"):
                name += "'"
            self.named[name] = np.asarray(array, order="C")
            return {"array": name}
        start = len(self.packed)
        self.packed += array.tobytes()
        return {"packed": [start, array.dtype.str, array.shape]}


class _Reader:
    def __init__(self, file: Any) -> None:
        self.file = file
        self.packed = file.get_tensor(_PACKED)

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(item) for item in node]
            case {"dict": pairs}:
                return {self.decode(key): self.decode(value) for key, value in pairs}
            case {"array": name}:
                return self.file.get_tensor(name)
            case {"packed": [start, dtype, shape]} if not np.dtype(dtype).hasobject:
                return np.ndarray(shape, dtype, self.packed, start).copy()
            case {"tensor": [bits, dtype]}:
                return arrays.tensor_from_bits(self.decode(bits), dtype)
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"scalar": array}:
                return self.decode(array)[()]
            case {"objects": [items, shape]}:
                return arrays.object_array(self.decode(items)).reshape(shape)
            case {"batch": [columns, padded_to]}:
                return SampleBatch.wrap(self.decode(columns), padded_to)
            case {"bytes": array}:
                return self.decode(array).tobytes()
            case dict():
                raise ValueError(f"the archive is damaged: it has an entry of unknown kind {list(node)}")
        return node
