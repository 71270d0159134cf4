"""What all learners share: flat weights with their optimiser state, hyperparameters as a tensor, and steps."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Step, Tensors, Update
from paceline.data import SampleBatch
from paceline.nets.models import Model
from paceline.nets.torch_backend import TorchBackend
from paceline.nets.weights import Weights
from paceline.ops.adam import AdamState, adam, clip_norm
from paceline.spec import Spec
from paceline.spec.fields import Schedule

Columns = dict[str, np.ndarray]


class Learner(ABC):
    """`state` holds each group of weights under its name, with `GROUP.mean`, `GROUP.target` and the like beside it.

    An update may branch on a setting only if that is a switch or null. It reads every number from `hyper`, so that one
    compiled step serves a whole sweep.
    """

    trained: ClassVar[tuple[str, ...]]
    """The groups that have an optimiser."""
    targets: ClassVar[tuple[str, ...]] = ()
    """The groups that have a lagging copy."""
    adam_epsilon: ClassVar[float] = 1e-8

    def __init__(self, spec: Spec, model: Model, rng: np.random.Generator, device: str = "cpu") -> None:
        self.spec, self.rng = spec, rng
        self.layout, self.spaces = model.layout, model.spaces
        self.updates = 0
        self.steps: list[Step] = []
        self._backend = TorchBackend(torch.bfloat16 if spec.precision == "bf16" else torch.float32)
        self._env_steps = 0

        host = {group: torch.tensor(array) for group, array in model.layout.initial(rng).items()}
        self._host = {group: tensor.numpy() for group, tensor in host.items()}
        self._on_host = device == "cpu"
        self.state = {group: tensor.to(device) for group, tensor in host.items()}
        for group in self.trained:
            zeros = torch.zeros_like(self.state[group])
            self.state |= {f"{group}.mean": zeros, f"{group}.square": zeros.clone()}
            self.state[f"{group}.filled"] = zeros.new_zeros(2)
        self.state |= {f"{group}.target": self.state[group].clone() for group in self.targets}

        numbers = {name: value for name, value in spec.params if isinstance(value, float | Schedule)}
        schedules = [v if isinstance(v, Schedule) else Schedule.constant(v) for v in numbers.values()]
        self._hyper_names = list(numbers)
        self._moving = [(i, schedule) for i, schedule in enumerate(schedules) if schedule.start != schedule.end]
        self.state["hyper"] = torch.tensor([schedule.start for schedule in schedules], device=device)
        self._hyper = self.state["hyper"].numpy() if self._on_host else self.state["hyper"]

    @abstractmethod
    def update(self, batch: SampleBatch) -> None:
        """Take one gradient step."""

    def advance(self, env_steps: int) -> None:
        """Bring whatever is scheduled to its value at this many env steps."""
        for position, schedule in self._moving:
            self._hyper[position] = schedule.at(env_steps)
        if every := getattr(self.spec.params, "target_update_every", None):  # noqa: SIM102
            if env_steps // every > self._env_steps // every:
                for group in self.targets:
                    self.state[f"{group}.target"].copy_(self.state[group])
        self._env_steps = env_steps

    def compile(self) -> None:
        spec = self.spec
        switches = {name: value for name, value in spec.params if value is None or isinstance(value, bool)}
        settings = [spec.network.model_dump(), spec.normalize.model_dump(), spec.precision]
        structure = [switches, self._hyper_names, settings, asdict(self.spaces)]
        for step in self.steps:
            step.compile(structure)

    def flat_weights(self) -> dict[str, np.ndarray]:
        """Return the groups as numpy arrays. It is the same dict each time, so views of it stay current."""
        if not self._on_host:
            for group, array in self._host.items():
                torch.from_numpy(array).copy_(self.state[group])
        return self._host

    def set_flat_weights(self, flat: Mapping[str, np.ndarray]) -> None:
        for group, array in flat.items():
            self._host[group][...] = array
            if not self._on_host:
                self.state[group].copy_(torch.from_numpy(self._host[group]))

    def weights_sha256(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self.flat_weights().values())).hexdigest()

    def metrics(self) -> dict[str, float]:
        """Return each metric's mean over the updates since `clear_metrics`."""
        sums: dict[str, list[float]] = {}
        for step in self.steps:
            *totals, calls = step.totals.tolist()
            for name, total in zip(step.metrics, totals, strict=True):
                entry = sums.setdefault(name, [0.0, 0.0])
                entry[0] += total
                entry[1] += calls
        return {name: total / calls for name, (total, calls) in sums.items() if calls}

    def clear_metrics(self) -> None:
        for step in self.steps:
            step.totals.zero_()

    def divergence(self) -> str | None:
        """Return the name of a loss, or of a group of weights, that is no longer finite."""
        names = [name for name, value in self.metrics().items() if not math.isfinite(value)]
        names += [f"the {group} weights" for group in self.trained if not self.state[group].sum().isfinite()]
        return next((name for name in names if name.startswith(("loss/", "the "))), None)

    def state_dict(self) -> dict[str, Any]:
        return {
            "tensors": {name: tensor.cpu().numpy() for name, tensor in self.state.items() if name != "hyper"},
            "totals": [step.totals.cpu().numpy() for step in self.steps],
            "updates": self.updates,
            "env_steps": self._env_steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, array in state["tensors"].items():
            self.state[name].copy_(torch.from_numpy(array))
        for step, totals in zip(self.steps, state["totals"], strict=True):
            step.totals.copy_(torch.from_numpy(totals))
        self.updates, self._env_steps = state["updates"], state["env_steps"]

    def add_step(self, update: Update, batch: Columns, metrics: Sequence[str]) -> Step:
        self.steps.append(Step(update, self.state, batch, metrics))
        return self.steps[-1]

    def observation_columns(self, *rows: int, following: bool = False) -> Columns:
        observations = self.spaces.observations
        names = observations.next_columns if following else observations.columns
        return dict(zip(names, observations.empty(*rows), strict=True))

    # What follows is for use inside an update.

    def hyper(self, state: Tensors) -> SimpleNamespace:
        return SimpleNamespace(**dict(zip(self._hyper_names, state["hyper"].unbind(), strict=True)))

    def observation(self, batch: Tensors, following: bool = False) -> list[Tensor]:
        observations = self.spaces.observations
        return [batch[name] for name in (observations.next_columns if following else observations.columns)]

    def weights(self, state: Tensors, *groups: str, train: str | None = None) -> Weights:
        """Return the statistics and these groups. `GROUP.target` stands in for GROUP, and `train` gets gradients."""
        views = self.layout.views({name.removesuffix(".target"): state[name] for name in ("statistics", *groups)})
        if train:
            views |= {name: v.detach().requires_grad_() for name, v in self.layout.views({train: state[train]}).items()}
        return Weights(self._backend, views)

    def gradient(self, loss: Tensor, w: Weights, group: str) -> Tensor:
        parts = torch.autograd.grad(loss, [w[name] for name in self.layout.groups[group]])
        return torch.cat([part.reshape(-1) for part in parts])

    def descend(self, state: Tensors, group: str, gradient: Tensor, hyper: SimpleNamespace) -> tuple[Tensors, Tensor]:
        """Return the changes that one optimiser step makes, and the gradient's norm before clipping."""
        norm = torch.linalg.vector_norm(gradient)
        if self.spec.params.max_grad_norm is not None:
            gradient = clip_norm(gradient, norm, hyper.max_grad_norm)
        names = (group, f"{group}.mean", f"{group}.square", f"{group}.filled")
        after = adam(AdamState(*(state[name] for name in names)), gradient, hyper.learning_rate, self.adam_epsilon)
        return dict(zip(names, after, strict=True)), norm


def floats(*shape: int) -> np.ndarray:
    return np.empty(shape, np.float32)
