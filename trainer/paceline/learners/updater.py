"""A learner's state on one device, and the steps that change it."""

import hashlib
import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Step, Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import Learner, Objective

FlatWeights = dict[str, np.ndarray]


class Updater(ABC):
    """What feeds and the runner need of learning, whether it happens here or in a group of workers."""

    def __init__(self, learner: Learner, rows: int) -> None:
        self.learner, self.rows = learner, rows
        self.updates = 0
        self.buffer_device: str | None = None
        """Where a replay buffer should keep its rows. None: as numpy arrays."""

    @abstractmethod
    def update(self, batch: SampleBatch) -> Tensor | None:
        """Learn from one batch of at most `rows` env steps. Return its TD errors if the buffer is prioritised."""

    @abstractmethod
    def advance(self, env_steps: int) -> None:
        """Bring whatever is scheduled to its value at this many env steps."""

    @abstractmethod
    def compile(self) -> None: ...

    @abstractmethod
    def flat_weights(self) -> FlatWeights: ...

    def acting_weights(self) -> Any:
        """Return `flat_weights`, or a future of them, as an argument for rollout workers."""
        return self.flat_weights()

    @abstractmethod
    def set_flat_weights(self, flat: Mapping[str, np.ndarray]) -> None: ...

    @abstractmethod
    def metrics(self, clear: bool = False) -> dict[str, float]:
        """Return each metric's mean over the updates since they were last cleared."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    def loads(self) -> list[dict[str, float]]:
        """Return what each remote learner did since this was last called."""
        return []

    def weights_sha256(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self.flat_weights().values())).hexdigest()

    def divergence(self) -> str | None:
        """Return the name of a loss, or of a group of weights, that is no longer finite."""
        losses = [name for name, x in self.metrics().items() if name.startswith("loss/") and not math.isfinite(x)]
        groups = [f"the {group} weights" for group, x in self.flat_weights().items() if not np.isfinite(x).all()]
        return next(iter(losses + groups), None)


class LocalUpdater(Updater):
    """Holds the state in this process. A subclass makes the steps."""

    def __init__(self, learner: Learner, rows: int, initial: FlatWeights, device: str = "cpu") -> None:
        super().__init__(learner, rows)
        self.steps: list[Step] = []
        self._env_steps = 0
        self._on_host = device == "cpu"
        self.buffer_device = None if self._on_host else device

        host = {group: torch.tensor(array) for group, array in initial.items()}
        self._host = {group: tensor.numpy() for group, tensor in host.items()}
        self.state = state = {group: tensor.to(device) for group, tensor in host.items()}
        for group in learner.trained:
            zeros = torch.zeros_like(state[group])
            state |= {f"{group}.mean": zeros, f"{group}.square": zeros.clone(), f"{group}.filled": zeros.new_zeros(2)}
        state |= {f"{group}.target": state[group].clone() for group in learner.targets}
        state |= {name: torch.tensor(array, device=device) for name, array in learner.initial_state().items()}
        self._saved = list(state)

        schedules = learner.schedules.values()
        state["hyper"] = torch.tensor([schedule.start for schedule in schedules], device=device)
        self._hyper = state["hyper"].numpy() if self._on_host else state["hyper"]
        self._moving = [(i, schedule) for i, schedule in enumerate(schedules) if schedule.start != schedule.end]
        self._copy_every = getattr(learner.spec.params, "target_update_every", math.inf)
        if learner.prioritised:
            state["td_errors"] = torch.zeros(rows, device=device)

    def advance(self, env_steps: int) -> None:
        for position, schedule in self._moving:
            self._hyper[position] = schedule.at(env_steps)
        if env_steps // self._copy_every > self._env_steps // self._copy_every:
            for group in self.learner.targets:
                self.state[f"{group}.target"].copy_(self.state[group])
        self._env_steps = env_steps

    def compile(self) -> None:
        learner, spec = self.learner, self.learner.spec
        switches = {name: value for name, value in spec.params if value is None or isinstance(value, bool | str)}
        settings: list[Any] = [
            spec.network.model_dump(),
            spec.normalize.model_dump(),
            spec.precision,
            list(learner.schedules),
        ]
        if spec.custom_networks or spec.parts.learner:
            # No hash covers all that users' code may import, so it is traced each time. Its graph finds the package.
            settings.append(uuid.uuid4().hex)
        for step in self.steps:
            step.compile([spec.algorithm, switches, settings, asdict(learner.spaces)])

    def flat_weights(self) -> FlatWeights:
        """Return the same arrays each time, so that views of them stay current."""
        if not self._on_host:
            for group, array in self._host.items():
                torch.from_numpy(array).copy_(self.state[group])
        return self._host

    def set_flat_weights(self, flat: Mapping[str, np.ndarray]) -> None:
        for group, array in flat.items():
            self._host[group][...] = array
            if not self._on_host:
                self.state[group].copy_(torch.from_numpy(self._host[group]), non_blocking=True)

    def metrics(self, clear: bool = False) -> dict[str, float]:
        sums: dict[str, tuple[float, float]] = {}
        for step in self.steps:
            *totals, calls = step.totals.tolist()
            for name, total in zip(step.metrics, totals, strict=True):
                before = sums.get(name, (0, 0))
                sums[name] = before[0] + total, before[1] + calls
            if clear:
                step.totals.zero_()
        return {name: total / calls for name, (total, calls) in sums.items() if calls}

    def state_dict(self) -> dict[str, Any]:
        return {
            "tensors": {name: self.state[name].cpu().numpy() for name in self._saved},
            "totals": {
                step.name: dict(zip((*step.metrics, "calls"), step.totals.tolist(), strict=True)) for step in self.steps
            },
            "updates": self.updates,
            "env_steps": self._env_steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, array in state["tensors"].items():
            self.state[name].copy_(torch.tensor(array))
        for step in self.steps:
            totals = state["totals"].get(step.name, {})
            step.totals.copy_(torch.tensor([totals.get(name, 0.0) for name in (*step.metrics, "calls")]))
        self.updates, self._env_steps = state["updates"], state["env_steps"]


class WholeUpdater(LocalUpdater):
    """Each update is one step, from the batch to the new weights."""

    def __init__(self, learner: Learner, rows: int, initial: FlatWeights, device: str = "cpu") -> None:
        super().__init__(learner, rows, initial, device)
        self._period = max(objective.every for objective in learner.objectives)
        frequent = [objective for objective in learner.objectives if objective.every == 1]
        for objectives in (learner.objectives, frequent)[: 1 + (self._period > 1)]:
            name = "+".join(objective.group for objective in objectives)
            self.steps.append(Step(name, partial(self._update, objectives), self.state, learner.columns(rows)))

    def update(self, batch: SampleBatch) -> Tensor | None:
        self.learner.complete(batch)
        self.steps[self.updates % self._period > 0](batch)
        self.updates += 1
        return self.state["td_errors"].clone() if self.learner.prioritised else None

    def _update(self, objectives: Sequence[Objective], state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        learner, batch = self.learner, batch | self.learner.prepare(batch)
        changes: Tensors = {}
        metrics: Tensors = {}
        for objective in objectives:
            gradient, sums, errors = learner.differentiate(objective, state | changes, batch)
            more_changes, more_metrics = learner.optimise(objective, state | changes, gradient, sums)
            changes |= more_changes | errors
            metrics |= more_metrics
        return changes, metrics
