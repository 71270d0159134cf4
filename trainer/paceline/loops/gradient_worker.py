"""A3C's worker, which sends the gradient of its rollout and keeps the rollout to itself."""

import numpy as np
import torch

from paceline.collectors.collector import Fragment
from paceline.collectors.on_policy import AdvantageCollector
from paceline.envs.rollout import Rollout
from paceline.envs.user_code import builder
from paceline.learners.policy_gradient import PolicyGradientLearner
from paceline.learners.split_updater import SplitUpdater
from paceline.plan import Plan, batch_rows
from paceline.spec import Spec


class GradientWorker(AdvantageCollector):
    def __init__(self, spec: Spec, plan: Plan) -> None:
        super().__init__(spec, plan)
        torch.set_num_threads(1)
        rng = np.random.default_rng(spec.seed)
        learner = builder(spec.parts.learner, PolicyGradientLearner)(spec, self.model, rng)
        self._updater = SplitUpdater(learner, batch_rows(spec), self.model.layout.initial(rng))
        if plan.traced:
            self._updater.compile()

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        super().fill(fragment, rollout, env_steps)
        assert fragment.batch is not None
        self._updater.set_flat_weights(self.flat)
        self._updater.advance(env_steps)
        fragment.batch = self._updater.gradient(fragment.batch)
