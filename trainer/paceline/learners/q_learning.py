"""SimpleQ (Mnih et al. 2015), and DQN and Ape-X with double Q-learning (van Hasselt et al. 2016)."""

import numpy as np

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.replay import CRITIC_METRICS, ReplayLearner
from paceline.nets.models import QNetwork
from paceline.ops.losses import huber
from paceline.spec import Spec
from paceline.spec.params import QParams


class QLearner(ReplayLearner):
    trained = ("q",)
    targets = ("q",)

    def __init__(self, spec: Spec, model: QNetwork, rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__(spec, model, rng, device)
        assert isinstance(spec.params, QParams)
        self.model, self.params = model, spec.params
        self._step = self.add_step(self._update, self.transition_columns(), CRITIC_METRICS)

    def update(self, batch: SampleBatch) -> None:
        self._step(batch)
        self.updates += 1

    def _update(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        model, target = self.model, self.weights(state, "q.target")
        observation, following = self.observation(batch), self.observation(batch, following=True)
        if self.params.double:
            best = model.values(self.weights(state, "q"), following).argmax(-1)
            next_values = model.action_value(target, following, best)
        else:
            next_values = model.values(target, following).amax(-1)
        return self.fit_values(
            state, batch, "q", lambda w: [model.action_value(w, observation, batch["actions"])], next_values, huber
        )
