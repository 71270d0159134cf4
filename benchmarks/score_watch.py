"""An env wrapper that ends the process at a score, so that Paceline and its peers stop by the same rule."""

import os
from collections import deque

import gymnasium

RETURNS: deque[float] = deque()
"""Of all the process's envs."""


class ExitAtScore(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, score: float, episodes: int) -> None:
        super().__init__(env)
        self.score, self.episodes, self.total = score, episodes, 0.0

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.total += float(reward)
        if terminated or truncated:
            RETURNS.append(self.total)
            self.total = 0.0
            if len(RETURNS) > self.episodes:
                RETURNS.popleft()
            if len(RETURNS) == self.episodes and sum(RETURNS) >= self.score * self.episodes:
                print("reached", flush=True)
                os._exit(0)
        return observation, reward, terminated, truncated, info
