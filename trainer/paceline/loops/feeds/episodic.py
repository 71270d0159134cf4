"""A feed that learns between episodes, as a robot must, which cannot stand still in the middle of one."""

from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.learners.updater import Updater
from paceline.loops.feeds.replay import Replay
from paceline.spec import Spec
from paceline.spec.params import EpisodicParams


class EpisodicReplay(Replay):
    """Holds back the updates that steps earn, until `train_every_episodes` have ended."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        super().__init__(spec, updater, rng)
        assert isinstance(spec.params, EpisodicParams) and spec.params.train_every_episodes
        self._settings, self._awaited = spec.params, spec.params.train_every_episodes
        self._episodes = self._steps = 0

    def add(self, fragment: Fragment) -> None:
        super().add(fragment)
        self._episodes += len(fragment.episodes)
        self._steps += fragment.env_steps

    def train(self, env_steps: int) -> bool:
        if self._episodes < self._awaited:
            return False
        params, steps, before = self._settings, self._steps, self.updater.updates
        self._episodes = self._steps = 0
        if env_steps < params.learning_starts:
            return True
        due, self.credit = divmod(self.credit + steps * params.updates_per_train, params.train_every)
        self.replay([self.updater.rows] * (params.updates_after_episodes or due))
        return self.updater.updates > before

    def state_dict(self) -> Any:
        return super().state_dict() | {"held": [self._episodes, self._steps]}

    def load_state_dict(self, state: Any) -> None:
        super().load_state_dict(state)
        self._episodes, self._steps = state.get("held", (0, 0))  # A fork may begin to train by episodes.
