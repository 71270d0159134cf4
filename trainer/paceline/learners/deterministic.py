"""DDPG (Lillicrap et al. 2016) and Ape-X DDPG, and TD3 (Fujimoto et al. 2018)."""

import numpy as np
import torch

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import Columns, Loss, Objective, floats
from paceline.learners.replay import ReplayLearner
from paceline.nets.models import DeterministicActorCritic
from paceline.nets.weights import Weights
from paceline.ops.losses import huber, mean
from paceline.spec import Spec
from paceline.spec.params import DeterministicParams


class DeterministicLearner(ReplayLearner):
    trained = ("actor", "critic")
    targets = ("actor", "critic")

    def __init__(self, spec: Spec, model: DeterministicActorCritic, rng: np.random.Generator) -> None:
        super().__init__(spec, model, rng)
        assert isinstance(spec.params, DeterministicParams)
        self.model, self._penalty = model, huber if spec.params.huber_loss else torch.square
        self.objectives = (
            Objective("critic", self._critic_loss),
            Objective("actor", self._actor_loss, self._finish, every=spec.params.policy_delay),
        )

    def columns(self, rows: int) -> Columns:
        return super().columns(rows) | {"noise": floats(rows, self.spaces.actions.width)}

    def complete(self, batch: SampleBatch) -> None:
        super().complete(batch)
        batch.update(noise=self.model.noise(self.rng, (len(batch),), 1))

    def _critic_loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        model, hyper, target = self.model, self.hyper(state), self.weights(state, "actor.target", "critic.target")
        following = self.observation(batch, following=True)
        noise = (batch["noise"] * hyper.target_noise).clamp(-hyper.target_noise_clip, hyper.target_noise_clip)
        next_actions = model.act(target, model.encoder(target, following), noise)
        next_values = model.critics.lowest(target, following, next_actions)
        values = model.critics(w, self.observation(batch), batch["actions"])
        return self.value_loss(batch, w, values, next_values, self._penalty)

    def _actor_loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        model, observation = self.model, self.observation(batch)
        loss = -mean(model.action_value(w, observation, model.act(w, model.encoder(w, observation), 0)), batch["share"])
        return Loss(loss, {"loss/policy": loss})

    def _finish(self, state: Tensors, sums: Tensors) -> tuple[Tensors, Tensors]:
        return self.follow(state), sums
