"""One update as a function of fixed tensors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from paceline.compile import cache

Tensors = dict[str, Tensor]
Update = Callable[[Tensors, Tensors], tuple[Tensors, Tensors]]
"""From (state, batch) to (the entries of the state that change, scalar metrics). It must have no other effect."""


class Step:
    """Applies `update` to `state` in place, and sums its metrics on the device, so that a call reads nothing back.

    `batch` holds an array of the right shape and dtype for each column. Later batches are copied into those.
    """

    def __init__(self, update: Update, state: Tensors, batch: Mapping[str, np.ndarray], metrics: Sequence[str]) -> None:
        device = next(iter(state.values())).device
        self.name = update.__qualname__
        self.metrics = tuple(metrics)
        self.totals = torch.zeros(len(metrics) + 1, device=device)
        """Each metric's sum, and then the number of calls."""
        self._update, self._state_names = update, list(state)
        # torch's allocator aligns memory as compiled code expects, and numpy's does not.
        staged = {name: torch.zeros_like(torch.from_numpy(example)) for name, example in batch.items()}
        self.columns = {name: tensor.numpy() for name, tensor in staged.items()}
        on_device = [tensor.to(device) for tensor in staged.values()]
        self._transfers = [] if device.type == "cpu" else list(zip(on_device, staged.values(), strict=True))
        self.inputs = [*state.values(), *on_device, self.totals]
        self._run: Callable[[], object] = partial(self.apply, *self.inputs)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> None:
        """Run one update. A column with too few rows is filled up with zeros."""
        column_of = dict.__getitem__
        for name, column in self.columns.items():
            values = column_of(batch, name)  # type: ignore[arg-type]
            if len(values) == len(column):
                column[...] = values
            else:
                column[: len(values)], column[len(values) :] = values, 0
        for target, source in self._transfers:
            target.copy_(source)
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
        """Run compiled from now on. `structure` is JSON of all that `update` depends on, besides code and shapes."""
        self._run = partial(cache.compiled(self.apply, self.inputs, [self.name, structure]), self.inputs)
