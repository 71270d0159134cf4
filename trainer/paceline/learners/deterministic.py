"""DDPG (Lillicrap et al. 2016) and Ape-X DDPG, and TD3 (Fujimoto et al. 2018)."""

import numpy as np
import torch

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import floats
from paceline.learners.replay import CRITIC_METRICS, ReplayLearner
from paceline.nets.models import DeterministicActorCritic
from paceline.spec import Spec
from paceline.spec.params import DeterministicParams


class DeterministicLearner(ReplayLearner):
    trained = ("actor", "critic")
    targets = ("actor", "critic")

    def __init__(
        self, spec: Spec, model: DeterministicActorCritic, rng: np.random.Generator, device: str = "cpu"
    ) -> None:
        super().__init__(spec, model, rng, device)
        assert isinstance(spec.params, DeterministicParams)
        self.model, self.params = model, spec.params
        batch = self.transition_columns() | {"noise": floats(self.rows, self.spaces.actions.width)}
        self._full_step = self.add_step(self._update, batch, [*CRITIC_METRICS, "loss/policy"])
        if self.params.policy_delay > 1:
            self._critic_step = self.add_step(self._update_critics, batch, CRITIC_METRICS)

    def update(self, batch: SampleBatch) -> None:
        batch["noise"] = self.model.noise(self.rng, (self.rows,), 1)
        (self._critic_step if self.updates % self.params.policy_delay else self._full_step)(batch)
        self.updates += 1

    def _update_critics(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        model, hyper, target = self.model, self.hyper(state), self.weights(state, "actor.target", "critic.target")
        observation, following = self.observation(batch), self.observation(batch, following=True)
        noise = (batch["noise"] * hyper.target_noise).clamp(-hyper.target_noise_clip, hyper.target_noise_clip)
        next_values = model.critics.lowest(
            target, following, model.act(target, model.encoder(target, following), noise)
        )
        return self.fit_values(
            state, batch, "critic", lambda w: model.critics(w, observation, batch["actions"]), next_values, torch.square
        )

    def _update(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        changes, metrics = self._update_critics(state, batch)
        model, hyper, observation = self.model, self.hyper(state), self.observation(batch)
        w = self.weights(state | changes, "critic", train="actor")
        loss = -model.action_value(w, observation, model.act(w, model.encoder(w, observation), 0)).mean()
        changes |= self.descend(state, "actor", self.gradient(loss, w, "actor"), hyper)[0]
        return changes | self.follow(state, changes, hyper.tau), metrics | {"loss/policy": loss}
