"""What a learner is: the losses of an algorithm, as pure functions of its state and a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.nets.models import Model
from paceline.nets.torch_backend import TorchBackend
from paceline.nets.weights import Weights
from paceline.ops.optimizers import OPTIMIZERS, AdamState, clip_norm
from paceline.spec import Spec
from paceline.spec.fields import Schedule

Columns = dict[str, np.ndarray]


class Loss(NamedTuple):
    """`value` and `sums` weigh each row by its `share` of the whole batch, so the parts of a batch add up to it."""

    value: Tensor
    sums: Tensors
    td_errors: Tensor | None = None


def _as_metrics(state: Tensors, sums: Tensors) -> tuple[Tensors, Tensors]:
    return {}, sums


class Objective(NamedTuple):
    """One optimiser step within an update. It sees what the objectives before it changed."""

    group: str
    loss: Callable[[Tensors, Tensors, Weights], Loss]
    """Of the state, the batch, and the weights, among which the group's take gradients."""
    finish: Callable[[Tensors, Tensors], tuple[Tensors, Tensors]] = _as_metrics
    """From the state after the step and the whole batch's sums, to further changes and the metrics."""
    every: int = 1
    """It is part of every so many updates."""


class Learner(ABC):
    """The state holds each group of weights under its name, with `GROUP.mean`, `GROUP.target` and so on beside it.

    A loss may branch on a setting only if that is a switch, a word or null. It reads every number from `hyper`, so
    that one compiled step serves a whole sweep.
    """

    trained: ClassVar[tuple[str, ...]]
    """The groups that have an optimiser."""
    targets: ClassVar[tuple[str, ...]] = ()
    """The groups that have a lagging copy."""
    objectives: tuple[Objective, ...]

    def __init__(self, spec: Spec, model: Model, rng: np.random.Generator) -> None:
        self.spec, self.rng = spec, rng
        self.layout, self.spaces = model.layout, model.spaces
        self.prioritised = bool(spec.buffer and spec.buffer.uses("priority"))
        self.schedules = {
            name: value if isinstance(value, Schedule) else Schedule.constant(value)
            for name, value in spec.params
            if isinstance(value, float | Schedule)
        }
        self._backend = TorchBackend(torch.bfloat16 if spec.precision == "bf16" else torch.float32)

    @abstractmethod
    def columns(self, rows: int) -> Columns:
        """Return an array for each column that the losses read, in a batch of this many env steps."""

    def initial_state(self) -> dict[str, np.ndarray]:
        """Return further entries of the state. An objective's `finish` may change them, and checkpoints keep them."""
        return {}

    def complete(self, batch: SampleBatch) -> None:
        """Add the columns that do not come from a collector."""
        batch.update(share=_equal_shares(len(batch)))

    def prepare(self, batch: Tensors) -> Tensors:
        """Return new values for the columns that depend on the batch as a whole. It gets the flat columns only."""
        return {}

    def for_splitting(self, batch: SampleBatch) -> SampleBatch:
        """Return a batch whose parts can be learnt from apart."""
        self.complete(batch)
        flat = {name: torch.tensor(column) for name, column in batch.items() if column.ndim == 1}
        return SampleBatch(batch, **{name: column.numpy() for name, column in self.prepare(flat).items()})

    def observation_columns(self, *rows: int, following: bool = False) -> Columns:
        observations = self.spaces.observations
        names = observations.next_columns if following else observations.columns
        return dict(zip(names, observations.empty(*rows), strict=True))

    def observation(self, batch: Tensors, following: bool = False) -> list[Tensor]:
        observations = self.spaces.observations
        return [batch[name] for name in (observations.next_columns if following else observations.columns)]

    def hyper(self, state: Tensors) -> SimpleNamespace:
        return SimpleNamespace(**dict(zip(self.schedules, state["hyper"].unbind(), strict=True)))

    def weights(self, state: Tensors, *groups: str) -> Weights:
        """Return the statistics and these groups, with no gradients. `GROUP.target` stands in for GROUP."""
        flat = {name.removesuffix(".target"): state[name] for name in ("statistics", *groups)}
        return Weights(self._backend, self.layout.views(flat))

    def differentiate(self, objective: Objective, state: Tensors, batch: Tensors) -> tuple[Tensor, Tensors, Tensors]:
        """Return an objective's flat gradient, its sums, and the `td_errors` that a prioritised buffer wants."""
        w, names = self.weights(state, *self.trained), list(self.layout.groups[objective.group])
        w.update({name: w[name].detach().requires_grad_() for name in names})
        loss = objective.loss(state, batch, w)
        parts = torch.autograd.grad(loss.value, [w[name] for name in names], materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in parts])
        errors = {"td_errors": loss.td_errors} if self.prioritised and loss.td_errors is not None else {}
        return gradient, {name: value.detach() for name, value in loss.sums.items()}, errors

    def optimise(
        self, objective: Objective, state: Tensors, gradient: Tensor, sums: Tensors
    ) -> tuple[Tensors, Tensors]:
        """Return the changes and the metrics that follow from a whole batch's gradient and sums."""
        changes, norm = self.descend(state, objective.group, gradient)
        more, metrics = objective.finish(state | changes, sums)
        return changes | more, metrics | ({"optimizer/grad_norm": norm} if objective is self.objectives[0] else {})

    def descend(self, state: Tensors, group: str, gradient: Tensor) -> tuple[Tensors, Tensor]:
        """Return the changes that one optimiser step makes, and the gradient's norm before clipping."""
        hyper = self.hyper(state)
        if "weight_decay" in self.schedules:
            gradient = gradient + hyper.weight_decay * state[group]
        norm = torch.linalg.vector_norm(gradient)
        if self.spec.params.max_grad_norm is not None:
            gradient = clip_norm(gradient, norm, hyper.max_grad_norm)
        names = (group, f"{group}.mean", f"{group}.square", f"{group}.filled")
        before = AdamState(*(state[name] for name in names))
        rate = getattr(hyper, f"{group}_learning_rate", hyper.learning_rate)
        after = OPTIMIZERS[self.spec.params.optimizer](before, gradient, rate, hyper.optimizer_epsilon)
        return {name: new for name, old, new in zip(names, before, after, strict=True) if new is not old}, norm


@lru_cache(maxsize=8)
def _equal_shares(rows: int) -> np.ndarray:
    return np.full(rows, 1 / rows, np.float32)


def floats(*shape: int) -> np.ndarray:
    return np.empty(shape, np.float32)
