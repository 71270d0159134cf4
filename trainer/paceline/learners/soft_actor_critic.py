"""SAC with a learnt temperature (Haarnoja et al. 2018), and its form for discrete actions (Christodoulou 2019)."""

import math

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import Columns, Loss, Objective, floats
from paceline.learners.replay import ReplayLearner
from paceline.nets.distributions import gaussian_log_prob
from paceline.nets.models import SoftActorCritic
from paceline.nets.weights import Weights
from paceline.ops.losses import mean
from paceline.spec import Spec
from paceline.spec.params import SACParams


class SoftActorCriticLearner(ReplayLearner):
    trained = ("actor", "critic", "temperature")
    targets = ("critic",)

    def __init__(self, spec: Spec, model: SoftActorCritic, rng: np.random.Generator) -> None:
        super().__init__(spec, model, rng)
        assert isinstance(spec.params, SACParams)
        self.model, self.params, width = model, spec.params, self.spaces.actions.width
        self._discrete = bool(self.spaces.actions.counts)
        self._noises = () if self._discrete else ("noise", "next_noise")
        self._default_entropy = 0.5 * math.log(width) if self._discrete else -width
        self.objectives = Objective("critic", self._critic_loss), Objective("actor", self._actor_loss, self._finish)

    def columns(self, rows: int) -> Columns:
        return super().columns(rows) | {name: floats(rows, self.spaces.actions.width) for name in self._noises}

    def complete(self, batch: SampleBatch) -> None:
        super().complete(batch)
        shape = len(batch), self.spaces.actions.width
        batch.update({name: self.rng.standard_normal(shape, np.float32) for name in self._noises})

    def _value_and_entropy(self, w: Weights, observation: list[Tensor], noise: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the policy's expected Q value and its entropy: exact over choices, or from one draw of numbers."""
        model, features = self.model, self.model.encoder(w, observation)
        if noise is None:
            log_probs = model.actor(w, features).log_softmax(-1)
            probs = log_probs.exp()
            return (probs * model.critics.lowest(w, observation)).sum(-1), -(probs * log_probs).sum(-1)
        unsquashed, log_std = model.gaussian(w, features, noise)
        # log(1 - tanh(x) ** 2), in a form that stays finite where tanh rounds to 1.
        log_slope = 2 * (math.log(2) - unsquashed - torch.nn.functional.softplus(-2 * unsquashed))
        entropy = log_slope.sum(-1) - gaussian_log_prob(noise, log_std)
        return model.critics.lowest(w, observation, unsquashed.tanh()), entropy

    def _critic_loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        target, following = self.weights(state, "actor", "critic.target"), self.observation(batch, following=True)
        value, entropy = self._value_and_entropy(target, following, batch.get("next_noise"))
        if self._discrete:
            values = [
                w.xp.pick(choices, batch["actions"]) for choices in self.model.critics(w, self.observation(batch))
            ]
        else:
            values = self.model.critics(w, self.observation(batch), batch["actions"])
        return self.value_loss(batch, w, values, value + state["temperature"].exp() * entropy, torch.square)

    def _actor_loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        value, entropy = self._value_and_entropy(w, self.observation(batch), batch.get("noise"))
        loss = -mean(value + state["temperature"].exp() * entropy, batch["share"])
        return Loss(loss, {"loss/policy": loss, "policy/entropy": mean(entropy, batch["share"])})

    def _finish(self, state: Tensors, sums: Tensors) -> tuple[Tensors, Tensors]:
        changes = self.follow(state)
        if self.params.learn_temperature:
            wanted = self._default_entropy if self.params.target_entropy is None else self.hyper(state).target_entropy
            changes |= self.descend(state, "temperature", (sums["policy/entropy"] - wanted).reshape(1))[0]
        return changes, sums | {"policy/temperature": state["temperature"].exp()}
