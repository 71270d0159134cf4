"""Isolation of stored rows from the code that pushes and samples them."""

from copy import deepcopy
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.data.hooks import Draw, Middleware, Write


class clone_object(Middleware):
    """Copy payloads on their way in and out. A `ColumnBuffer` needs this only for columns of Python objects."""

    rule = "Copies each row on its way in and on its way out."

    def admit(self, write: Write) -> None:
        write.data = _clone_batch(write.data)

    def emit(self, draw: Draw) -> None:
        draw.data = _clone_batch(draw.data)


def _clone_batch(batch: Any) -> Any:
    if batch is None:
        return None
    if not isinstance(batch, dict):
        return [_clone(row) for row in batch]
    return type(batch)(arrays.map_leaves(_clone_column, batch))


def _clone_column(column: Any) -> Any:
    if isinstance(column, list):
        return _clone(column)
    if isinstance(column, np.ndarray) and column.dtype == object:
        return arrays.object_array(_clone(list(column.flat))).reshape(column.shape)
    return column  # The store copies numbers anyway.


def _clone(value: Any) -> Any:
    """Do what `deepcopy` does, but faster on plain containers, and for tensors that are part of a graph too."""
    if type(value) is dict:
        return {key: _clone(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_clone, value))
    return value.detach().clone() if arrays.is_tensor(value) else deepcopy(value)
