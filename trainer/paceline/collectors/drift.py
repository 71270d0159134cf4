"""Ornstein-Uhlenbeck noise, with which DDPG was first described (Lillicrap et al. 2016)."""

import math

import numpy as np


class Drift:
    """Noise that goes on from its last value, so that a body with inertia is pushed one way for a while."""

    def __init__(self, envs: int, actions: int, theta: float, dt: float) -> None:
        self.value = np.zeros((envs, actions), np.float32)
        self._kept, self._gain = 1 - theta * dt, math.sqrt(dt)

    def step(self, shock: np.ndarray) -> np.ndarray:
        """Return the next noise, given a Gaussian draw whose deviation is the process's sigma."""
        self.value = self._kept * self.value + self._gain * shock
        return self.value

    def restart(self, ended: np.ndarray) -> None:
        self.value = self.value * ~ended[:, None]
