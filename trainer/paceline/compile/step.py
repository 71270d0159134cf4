"""One update as a function of fixed tensors."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from paceline.compile import cache
from paceline.compile.cuda_graph import captured

Tensors = dict[str, Tensor]
Update = Callable[[Tensors, Tensors], tuple[Tensors, Tensors]]
"""From (state, batch) to (the entries of the state that change, scalar metrics). It must have no other effect."""


class Step:
    """Applies `update` to `state` in place, and sums its metrics on the device, so that a call reads nothing back.

    `batch` holds an array of the right shape and dtype for each column. Later batches are copied into such arrays.
    """

    def __init__(self, name: str, update: Update, state: Tensors, batch: Mapping[str, np.ndarray]) -> None:
        self.name, self._update, self._state_names = name, update, list(state)
        device = next(iter(state.values())).device
        # torch's allocator aligns memory as compiled code expects, and numpy's does not.
        tensors = {key: torch.zeros_like(torch.from_numpy(array), device=device) for key, array in batch.items()}
        self._on_host = device.type == "cpu"
        self.columns: dict[str, Any] = {key: x.numpy() if self._on_host else x for key, x in tensors.items()}
        self.metrics = tuple(update(state, tensors)[1])
        self.totals = torch.zeros(len(self.metrics) + 1, device=device)
        """Each metric's sum, and then the number of calls."""
        self.inputs = [*state.values(), *tensors.values(), self.totals]
        self._run: Callable[[], object] = partial(self.apply, *self.inputs)

    def __call__(self, batch: dict[str, Any]) -> None:
        """Run one update. A column with too few rows is filled up with zeros."""
        for name, column in self.columns.items():
            values = dict.__getitem__(batch, name)
            if len(values) < len(column):
                column[len(values) :], column = 0, column[: len(values)]
            if self._on_host:
                column[...] = values
            else:
                column.copy_(values if isinstance(values, Tensor) else torch.tensor(values), non_blocking=True)
        self._run()

    def apply(self, *inputs: Tensor) -> Tensor:
        """Do the whole step on tensors in the order of `inputs`. This is the function that is traced."""
        state = dict(zip(self._state_names, inputs, strict=False))
        *columns, totals = inputs[len(state) :]
        changes, metrics = self._update(state, dict(zip(self.columns, columns, strict=True)))
        with torch.no_grad():
            values = torch.stack([metrics[name].reshape(()) for name in self.metrics] + [totals.new_ones(())])
            for name, value in changes.items():
                state[name].copy_(value)
            totals.add_(values)
        return values

    def compile(self, structure: object) -> None:
        """Run traced from now on. `structure` is JSON of all that `update` depends on, besides code and shapes."""
        if self._on_host:
            self._run = partial(cache.compiled(self.apply, self.inputs, [self.name, structure]), self.inputs)
        else:
            self._run = captured(self.apply, self.inputs)
