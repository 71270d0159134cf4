"""The running statistics by which networks scale observations and rewards."""

from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.learners.updater import Updater
from paceline.nets.layers import OBSERVATION_MEAN, OBSERVATION_SCALE, REWARD_SCALE
from paceline.ops.moments import Moments


class Normalizer:
    """Merges the workers' moments in float64, and writes the scales among the weights, with which they travel."""

    def __init__(self, updater: Updater) -> None:
        self._updater = updater
        self._observations, self._returns = Moments(), Moments()
        self._flat = {"statistics": updater.flat_weights()["statistics"].copy()}
        self._views = updater.learner.layout.views(self._flat)

    def add(self, fragment: Fragment) -> None:
        if fragment.observations:
            self._observations = self._observations.merge(fragment.observations)
        if fragment.returns:
            self._returns = self._returns.merge(fragment.returns)

    def publish(self) -> None:
        if (observations := self._observations).rows > 1:
            self._views[OBSERVATION_MEAN][:] = observations.mean
            self._views[OBSERVATION_SCALE][:] = 1 / np.sqrt(observations.variance + 1e-8)
        # The root mean square and not the deviation, which is 0 where every episode has the same return.
        if (returns := self._returns).rows and (size := np.sqrt(returns.variance + returns.mean**2)) > 1e-8:
            self._views[REWARD_SCALE][:] = 1 / size
        self._updater.set_flat_weights(self._flat)

    def state_dict(self) -> Any:
        return [tuple(self._observations), tuple(self._returns)]

    def load_state_dict(self, state: Any) -> None:
        self._observations, self._returns = (Moments(*moments) for moments in state)
