"""An env of one's own: a sign at the start of a corridor says which way to turn at its end."""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(sign=gymnasium.spaces.Box(-1, 1, ()), at_end=gymnasium.spaces.Discrete(2))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length=6):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.exit = 0, int(self.np_random.integers(2))
        return {"sign": np.float32(2 * self.exit - 1), "at_end": 0}, {}

    def step(self, action):
        self.position += 1
        turned = self.position > self.length
        observation = {"sign": np.float32(0), "at_end": int(self.position == self.length)}
        return observation, float(turned and action == self.exit), turned, False, {}


gymnasium.register("Corridor-v0", Corridor)
