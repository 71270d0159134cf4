"""Cheap envs with the kinds of observation that Gymnasium's own cheap ones lack."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Reach(gymnasium.Env):
    """Move a point to a goal. The observation is a Dict."""

    observation_space = spaces.Dict(
        position=spaces.Box(-1, 1, (3,)), goal=spaces.Box(-1, 1, (3,)), side=spaces.Discrete(2)
    )
    action_space = spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-1, 1, (2, 3)).astype(np.float32)
        return self.observe(), {}

    def step(self, action):
        self.position = (self.position + 0.1 * action).clip(-1, 1)
        return self.observe(), -float(abs(self.position - self.goal).sum()), False, False, {}

    def observe(self):
        return {"position": self.position, "goal": self.goal, "side": int(self.goal[0] > self.position[0])}


class Catch(gymnasium.Env):
    """Catch a falling block. The observation has the shape of four stacked Atari frames."""

    observation_space = spaces.Box(0, 255, (4, 84, 84), np.uint8)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, (self.block, self.paddle) = 0, self.np_random.integers(21, size=2).tolist()
        self.frames = np.zeros((4, 84, 84), np.uint8)
        return self.observe(), {}

    def step(self, action):
        self.height, self.paddle = self.height + 1, min(max(self.paddle + int(action) - 1, 0), 20)
        landed = self.height == 20
        return self.observe(), float(landed and self.block == self.paddle), landed, False, {}

    def observe(self):
        self.frames = np.concatenate([self.frames[1:], np.zeros((1, 84, 84), np.uint8)])
        for row, column in ((self.height, self.block), (20, self.paddle)):
            self.frames[-1, 4 * row : 4 * row + 4, 4 * column : 4 * column + 4] = 255
        return self.frames


class Noise(Catch):
    """Single frames of which none comes twice, so that a buffer must keep them all, as it must an Atari game's."""

    observation_space = spaces.Box(0, 255, (84, 84), np.uint8)

    def observe(self):
        frame = np.zeros((84, 84), np.uint8)
        frame[0] = self.np_random.integers(256, size=84)
        return frame


gymnasium.register("Noise-v0", Noise)
gymnasium.register("Reach-v0", Reach, max_episode_steps=50)
gymnasium.register("Catch-v0", Catch)
