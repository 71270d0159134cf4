"""PPO with a penalty on the KL divergence as well as the clip (Schulman et al. 2017, section 4).

The penalty is tuned by RLlib's rule, which is gentler than the paper's, so that imported configs keep their meaning.
"""

import math

import numpy as np
import torch

from paceline.compile.step import Tensors
from paceline.learners.learner import Loss
from paceline.learners.policy_gradient import PolicyGradientLearner
from paceline.nets.models import ActorCritic
from paceline.nets.weights import Weights
from paceline.plan import batch_rows, iteration_steps
from paceline.spec import Spec
from paceline.spec.fields import Schedule
from paceline.spec.params import PPOParams

_FACTOR_LIMITS = (1e-12, 1e12)


class KLPenaltyLearner(PolicyGradientLearner):
    """`kl_tuning` holds the factor on `kl_coef`, then the iteration's sum of KLs and its count of updates so far."""

    def __init__(self, spec: Spec, model: ActorCritic, rng: np.random.Generator) -> None:
        super().__init__(spec, model, rng)
        assert isinstance(spec.params, PPOParams)
        updates = spec.params.epochs * math.ceil(iteration_steps(spec) / batch_rows(spec))
        self.schedules["iteration_updates"] = Schedule.constant(float(updates))

    def initial_state(self) -> dict[str, np.ndarray]:
        return {"kl_tuning": np.array([1, 0, 0], np.float32)}

    def loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        loss, weight = super().loss(state, batch, w), self.hyper(state).kl_coef * state["kl_tuning"][0]
        return Loss(loss.value + weight * loss.sums["policy/kl"], loss.sums)

    def _finish(self, state: Tensors, sums: Tensors) -> tuple[Tensors, Tensors]:
        changes, metrics = super()._finish(state, sums)
        hyper, (factor, total, count) = self.hyper(state), state["kl_tuning"].unbind()
        metrics["policy/kl_coef"] = hyper.kl_coef * factor
        if "kl_target" in self.schedules:
            total, count = total + sums["policy/kl"], count + 1
            excess, ended = total / count / hyper.kl_target, count >= hyper.iteration_updates
            tuned = torch.where(excess > 2, factor * 1.5, torch.where(excess < 0.5, factor * 0.5, factor))
            factor = torch.where(ended, tuned.clamp(*_FACTOR_LIMITS), factor)
            changes["kl_tuning"] = torch.stack([factor, total * ~ended, count * ~ended])
        return changes, metrics
