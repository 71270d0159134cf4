"""SimpleQ (Mnih et al. 2015), and DQN and Ape-X with double Q-learning (van Hasselt et al. 2016)."""

import numpy as np

from paceline.compile.step import Tensors
from paceline.learners.learner import Loss, Objective
from paceline.learners.replay import ReplayLearner
from paceline.nets.models import QNetwork
from paceline.nets.weights import Weights
from paceline.ops.losses import huber
from paceline.spec import Spec
from paceline.spec.params import QParams


class QLearner(ReplayLearner):
    trained = ("q",)
    targets = ("q",)

    def __init__(self, spec: Spec, model: QNetwork, rng: np.random.Generator) -> None:
        super().__init__(spec, model, rng)
        assert isinstance(spec.params, QParams)
        self.model, self.params = model, spec.params
        self.objectives = (Objective("q", self._loss),)

    def _loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        model, target, following = self.model, self.weights(state, "q.target"), self.observation(batch, following=True)
        if self.params.double:
            best = model.values(self.weights(state, "q"), following).argmax(-1)
            next_values = model.action_value(target, following, best)
        else:
            next_values = model.values(target, following).amax(-1)
        values = model.action_value(w, self.observation(batch), batch["actions"])
        return self.value_loss(batch, w, [values], next_values, huber)
