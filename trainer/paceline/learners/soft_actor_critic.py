"""SAC with a learnt temperature (Haarnoja et al. 2018), and its form for discrete actions (Christodoulou 2019)."""

import math

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import floats
from paceline.learners.replay import CRITIC_METRICS, ReplayLearner
from paceline.nets.distributions import gaussian_log_prob
from paceline.nets.models import SoftActorCritic
from paceline.nets.weights import Weights
from paceline.spec import Spec
from paceline.spec.params import SACParams


class SoftActorCriticLearner(ReplayLearner):
    trained = ("actor", "critic", "temperature")
    targets = ("critic",)

    def __init__(self, spec: Spec, model: SoftActorCritic, rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__(spec, model, rng, device)
        assert isinstance(spec.params, SACParams)
        self.model, self.params, width = model, spec.params, self.spaces.actions.width
        self._discrete = bool(self.spaces.actions.counts)
        self._default_entropy = 0.5 * math.log(width) if self._discrete else -width
        batch = self.transition_columns() | ({} if self._discrete else {"noise": floats(2, self.rows, width)})
        metrics = [*CRITIC_METRICS, "loss/policy", "policy/entropy", "policy/temperature"]
        self._step = self.add_step(self._update, batch, metrics)

    def update(self, batch: SampleBatch) -> None:
        if not self._discrete:
            batch["noise"] = self.model.noise(self.rng, (2, self.rows), 1)
        self._step(batch)
        self.updates += 1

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

    def _taken_values(self, w: Weights, batch: Tensors) -> list[Tensor]:
        if self._discrete:
            return [w.xp.pick(values, batch["actions"]) for values in self.model.critics(w, self.observation(batch))]
        return self.model.critics(w, self.observation(batch), batch["actions"])

    def _update(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        hyper, temperature = self.hyper(state), state["temperature"].exp()
        noise, next_noise = (None, None) if self._discrete else batch["noise"].unbind()

        target = self.weights(state, "actor", "critic.target")
        value, entropy = self._value_and_entropy(target, self.observation(batch, following=True), next_noise)
        changes, metrics = self.fit_values(
            state, batch, "critic", lambda w: self._taken_values(w, batch), value + temperature * entropy, torch.square
        )

        w = self.weights(state | changes, "critic", train="actor")
        value, entropy = self._value_and_entropy(w, self.observation(batch), noise)
        loss = -(value + temperature * entropy).mean()
        changes |= self.descend(state, "actor", self.gradient(loss, w, "actor"), hyper)[0]

        entropy = entropy.detach().mean()
        if self.params.learn_temperature:
            wanted = self._default_entropy if self.params.target_entropy is None else hyper.target_entropy
            changes |= self.descend(state, "temperature", (entropy - wanted).reshape(1), hyper)[0]
        metrics |= {"loss/policy": loss, "policy/entropy": entropy, "policy/temperature": temperature}
        return changes | self.follow(state, changes, hyper.tau), metrics
