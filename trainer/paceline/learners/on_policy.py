"""What the learners of a stochastic policy and a state value share."""

import numpy as np
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.learners.learner import Learner, Loss, Objective
from paceline.nets.models import ActorCritic
from paceline.nets.weights import Weights
from paceline.ops.losses import mean
from paceline.spec import Spec


class OnPolicyLearner(Learner):
    trained = ("policy",)

    def __init__(self, spec: Spec, model: ActorCritic, rng: np.random.Generator) -> None:
        super().__init__(spec, model, rng)
        self.model = model
        self.objectives = (Objective("policy", self.loss, self._finish),)

    def loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        raise NotImplementedError

    def memory(self, batch: Tensors) -> list[Tensor]:
        return [batch["state_in_0"], batch["state_in_1"]] if self.model.lstm else []

    def combine(
        self, state: Tensors, share: Tensor, policy_loss: Tensor, entropy: Tensor, values: Tensor, targets: Tensor
    ) -> Loss:
        """Return the whole loss, from terms for each step."""
        hyper, errors = self.hyper(state), values - targets
        terms = {"loss/policy": policy_loss, "loss/value": errors.square(), "policy/entropy": entropy}
        terms |= {"value/mean": values, "error": errors, "target": targets, "target_square": targets.square()}
        sums = {name: mean(term, share) for name, term in terms.items()}
        value_loss = sums["loss/value"]
        if "max_value_loss" in self.schedules:
            value_loss = mean(terms["loss/value"].clamp(max=hyper.max_value_loss), share)
        value = sums["loss/policy"] + hyper.value_coef * value_loss - hyper.entropy_coef * sums["policy/entropy"]
        return Loss(value, sums)

    def _finish(self, state: Tensors, sums: Tensors) -> tuple[Tensors, Tensors]:
        unexplained = (sums["loss/value"] - sums["error"].square()).clamp(min=0)
        variance = (sums["target_square"] - sums["target"].square()).clamp(min=1e-8)
        metrics = {name: value for name, value in sums.items() if "/" in name}
        return {}, metrics | {"value/explained_variance": (1 - unexplained / variance).clamp(min=-1)}
