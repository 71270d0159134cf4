"""Data-parallel learning: each worker holds the whole state, learns from its rows, and all add up their gradients."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import torch.distributed
from torch import Tensor

from paceline.data import SampleBatch
from paceline.dispatch import IS_PADDING, Dispatch, Worker, WorkerDied, WorkerError, WorkerGroup, collective, register
from paceline.envs.user_code import builder, import_code
from paceline.learners.learner import Learner
from paceline.learners.split_updater import SplitUpdater
from paceline.learners.updater import FlatWeights, Updater
from paceline.nets.models import build_model
from paceline.plan import Plan, batch_rows, learner_recipe
from paceline.spec import Spec


class LearnerWorker(Worker):
    def __init__(
        self, kind: Callable[..., Learner], spec: Spec, plan: Plan, initial: FlatWeights, device: str, name: str
    ) -> None:
        import_code(plan.code)
        torch.set_num_threads(plan.learner_threads)
        collective.join(name, self.rank, self.world_size, spec.workers.transport(device), spec.workers.timeout)
        learner = kind(spec, build_model(spec, plan.spaces), None)  # What is random is drawn before the split.
        self._updater = SplitUpdater(learner, plan.learner_rows, initial, device)
        self._parts: list[SampleBatch] = []

    @register(Dispatch.DP_COMPUTE_PROTO, blocking=False, tunable=True)
    def load(self, part: SampleBatch) -> None:
        """Keep one micro-batch for the next update."""
        if IS_PADDING in part:
            part["share"] = part["share"] * ~part[IS_PADDING]
        if len(part):
            self._parts.append(part)

    @register(Dispatch.ONE_TO_ALL)
    def update(self, env_steps: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the positions in the batch and the TD errors of each micro-batch, if the buffer is prioritised."""
        parts, self._parts = self._parts, []
        self._updater.advance(env_steps)
        errors = self._updater.update_together(parts, torch.distributed.all_reduce)
        return [(part["position"], found.cpu().numpy()) for part, found in zip(parts, errors, strict=False)]

    @register(Dispatch.ONE_TO_ALL)
    def on_each(self, method: str, *args: Any) -> None:
        getattr(self._updater, method)(*args)

    @register(Dispatch.RANK_ZERO, blocking=False)
    def on_first(self, method: str, *args: Any) -> Any:
        """All ranks hold the same state and metrics, so one speaks for them."""
        return getattr(self._updater, method)(*args)


class LearnerGroup(Updater):
    """Gives the results of one learner, up to the order in which floats are added."""

    def __init__(self, learner: Learner, plan: Plan, initial: FlatWeights, device: str) -> None:
        spec = learner.spec
        super().__init__(learner, batch_rows(spec))
        self._env_steps = 0
        self.group = WorkerGroup(
            LearnerWorker,
            spec.workers.learners,
            "ray",
            (builder(spec.parts.learner, type(learner)), spec, plan, initial, device, uuid.uuid4().hex),
            cpus_per_worker=plan.learner_cpus,
            gpus_per_worker=spec.workers.gpus_per_learner if device == "cuda" else 0,
            timeout=spec.workers.timeout,
            recipes={"load": learner_recipe(spec)},
            placement="together",
        )

    def update(self, batch: SampleBatch) -> Tensor | None:
        batch = self.learner.for_splitting(batch)
        batch["position"] = np.arange(len(batch))
        try:
            loading = self.group.load(batch)
            shares = self.group.update(self._env_steps)
            loading.result()
        except (WorkerDied, WorkerError):
            self.group.close()  # The others are waiting for this one in a collective, and would answer no call.
            raise
        self.updates += 1
        if not self.learner.prioritised:
            return None
        errors = np.empty(len(batch), np.float32)
        for positions, found in (part for share in shares for part in share):
            errors[positions] = found
        return torch.from_numpy(errors)

    def advance(self, env_steps: int) -> None:
        self._env_steps = env_steps  # It travels with the next update: nothing reads a schedule before that.

    def compile(self) -> None:
        self.group.on_each("compile")

    def flat_weights(self) -> FlatWeights:
        return self.acting_weights().result()

    def acting_weights(self) -> Any:
        """Return a future, so that the weights go from a learner to the object store, and from there to the workers."""
        return self.group.on_first("flat_weights")

    def set_flat_weights(self, flat: Mapping[str, np.ndarray]) -> None:
        self.group.on_each("set_flat_weights", flat)

    def metrics(self, clear: bool = False) -> dict[str, float]:
        return self.group.on_first("metrics", clear).result()

    def loads(self) -> list[dict[str, float]]:
        return self.group.loads()

    def state_dict(self) -> dict[str, Any]:
        return self.group.on_first("state_dict").result()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.group.on_each("load_state_dict", state)
        self.updates = state["updates"]
