"""What a group of envs did over some steps."""

from typing import NamedTuple

import numpy as np

from paceline.envs.spaces import Observation, Spaces


class EnvError(RuntimeError):
    """An env gave something that cannot be learnt from."""


class Ending(NamedTuple):
    """The episodes that ended at one step: in which envs, and on which final observations."""

    step: int
    envs: np.ndarray | list[int]
    observation: Observation


class Rollout:
    """Arrays of shape [steps, envs, ...].

    `observations` has one step more. Envs reset within the step that ends their episode, so the observation after
    such a step is the next episode's first, and the final one is in `endings`.
    """

    def __init__(self, spaces: Spaces, steps: int, start: Observation) -> None:
        envs = len(start[0])
        self.observations = spaces.observations.empty(steps + 1, envs)
        for part, first in zip(self.observations, start, strict=True):
            part[0] = first
        self.actions = spaces.actions.empty(steps, envs)
        self.rewards = np.empty((steps, envs), np.float32)
        self.terminated = np.zeros((steps, envs), bool)
        self.ended = np.zeros((steps, envs), bool)
        """Terminated or truncated."""
        self.endings: list[Ending] = []
        self.episodes: list[tuple[int, float, int]] = []
        """The env, return and length of each finished episode."""

    def observation(self, step: int) -> Observation:
        return [part[step] for part in self.observations]

    def next_observations(self) -> Observation:
        """Return the observation that each step really led to."""
        if not self.endings:
            return [part[1:] for part in self.observations]
        following = [part[1:].copy() for part in self.observations]
        for step, envs, finals in self.endings:
            for part, final in zip(following, finals, strict=True):
                part[step, envs] = final
        return following

    def check_finite(self) -> None:
        finals = [part for ending in self.endings for part in ending.observation]
        for name, arrays in (("an observation", self.observations + finals), ("a reward", [self.rewards])):
            for array in arrays:
                if array.dtype.kind == "f" and np.count_nonzero(finite := np.isfinite(array)) < array.size:
                    value = "NaN" if np.isnan(array[~finite][0]) else "an infinite value"
                    raise EnvError(f"The env returned {value} in {name}.")
