"""A3C's worker, which sends the gradient of its rollout and keeps the rollout to itself."""

import numpy as np
import torch

from paceline.collectors.collector import Fragment
from paceline.collectors.on_policy import AdvantageCollector
from paceline.envs.rollout import Rollout
from paceline.learners.policy_gradient import PolicyGradientLearner
from paceline.plan import Plan
from paceline.spec import Spec


class GradientWorker(AdvantageCollector):
    def __init__(self, spec: Spec, plan: Plan) -> None:
        super().__init__(spec, plan)
        torch.set_num_threads(1)
        self._learner = PolicyGradientLearner(spec, self.model, np.random.default_rng(spec.seed))
        if plan.traced:
            self._learner.compile()

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        super().fill(fragment, rollout, env_steps)
        assert fragment.batch is not None
        self._learner.set_flat_weights(self.flat)
        self._learner.advance(env_steps)
        fragment.batch = self._learner.compute_gradient(fragment.batch)
