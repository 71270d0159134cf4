"""Envs small enough to be learnt in a second, and envs that misbehave. `env("Count")` names one in a spec."""

import os
import random
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


def env(name, **kwargs):
    return {"id": f"{__name__}:{name}-v0", "kwargs": kwargs}


def registered(cls):
    gymnasium.register(f"{cls.__name__}-v0", cls)
    return cls


@registered
class Count(gymnasium.Env):
    """Observes 0, 1, 2, ... up to `length`, and then terminates or is truncated. Step t pays `rewards[t]`, or 1."""

    observation_space = spaces.Box(0, 1000, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=3, truncate=False, rewards=None):
        self.length, self.truncate, self.rewards = length, truncate, rewards

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = np.zeros(1, np.float32)  # Handed out again and again, as some envs do.
        return self.position, {}

    def step(self, action):
        reward = self.rewards[int(self.position[0])] if self.rewards else 1.0
        self.position += 1
        over = bool(self.position[0] == self.length)
        return self.position, reward, over and not self.truncate, over and self.truncate, {}


@registered
class Constant(Count):
    """One state, and one step that pays 1."""

    def step(self, action):
        return self.position, 1.0, not self.truncate, self.truncate, {}


def _image(side, cue):
    image = np.zeros((side, side, 3), np.uint8)
    image[:, cue * side // 2 : (cue + 1) * side // 2] = 255
    return image


OBSERVATIONS = {
    "box": (spaces.Box(-1, 1, (1,)), lambda cue: np.array([2 * cue - 1], np.float32)),
    "scalar": (spaces.Box(-1, 1, ()), lambda cue: np.float32(2 * cue - 1)),
    "offset": (spaces.Box(0, 2000, (1,)), lambda cue: np.array([1000 + cue], np.float32)),
    "discrete": (spaces.Discrete(2, start=5), lambda cue: 5 + cue),
    "multi_discrete": (spaces.MultiDiscrete([2, 3]), lambda cue: np.array([1, 2 * cue])),
    "multi_binary": (spaces.MultiBinary(2), lambda cue: np.array([cue, 1 - cue], np.int8)),
    "tuple": (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)]), lambda cue: (2, cue)),
    "dict": (
        spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Box(0, 1, (2,)))]),
        lambda cue: {"a": np.ones(2), "z": 0} if cue else {"z": 1, "a": np.zeros(2)},
    ),
    "image": (spaces.Box(0, 255, (12, 12, 3), np.uint8), lambda cue: _image(12, cue)),
    "image_and_vector": (
        spaces.Dict(camera=spaces.Box(0, 255, (12, 12, 3), np.uint8), speed=spaces.Box(0, 1, (1,))),
        lambda cue: {"camera": _image(12, cue), "speed": np.ones(1, np.float32)},
    ),
}
ACTIONS = {  # The space, and the right action for each cue.
    "discrete": (spaces.Discrete(3, start=-1), [-1, 1]),
    "multi_discrete": (spaces.MultiDiscrete([2, 3], start=[1, 0]), [[1, 2], [2, 0]]),
    "box": (spaces.Box(np.float32([0, -5]), np.float32([1, 10])), [[0.2, 7], [0.8, -2]]),
    "unbounded": (spaces.Box(-np.inf, np.inf, (1,)), [[-1.5], [1.5]]),
}


@registered
class Match(gymnasium.Env):
    """Shows one of two cues, and pays up to 1 for the action that belongs to it.

    If `delayed`, the pay comes a step later, so that only an algorithm that bootstraps or sums rewards can learn it.
    """

    def __init__(self, observations="box", actions="discrete", delayed=False):
        self.observation_space, self.show = OBSERVATIONS[observations]
        self.action_space, self.right = ACTIONS[actions]
        self.delayed = delayed
        if delayed:
            self.observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.earned = int(self.np_random.integers(2)), None
        return np.array([2 * self.cue - 1, 0, 0], np.float32) if self.delayed else self.show(self.cue), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.earned is not None:
            return np.zeros(3, np.float32), self.earned, True, False, {}
        space, miss = self.action_space, np.abs(np.subtract(action, self.right[self.cue]))
        if isinstance(space, spaces.Box):
            self.earned = 1 - 2 * float(np.mean(miss / (space.high - space.low if space.is_bounded() else 4)))
        else:
            self.earned = float(np.mean(miss == 0))
        if self.delayed:
            return np.array([0, 1, self.earned], np.float32), 0.0, False, False, {}
        return self.show(self.cue), self.earned, True, False, {}


@registered
class Recall(gymnasium.Env):
    """Shows a cue, then nothing for three steps, and then pays 1 for naming it."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return np.array([2 * self.cue - 1, 0], np.float32), {}

    def step(self, action):
        self.time += 1
        over = self.time == 5
        return np.array([0, self.time == 4], np.float32), float(over and action == self.cue), over, False, {}


@registered
class Faulty(Count):
    """Goes wrong at its step number `at`. With `once`, a path, only the first copy to get there does."""

    def __init__(self, fault, at=50, once=None, continuous=False):
        super().__init__(length=7)
        self.fault, self.at, self.once, self.steps = fault, at, once, 0
        if continuous:
            self.action_space = spaces.Box(-1, 1, (1,))

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.steps += 1
        if self.steps < self.at or (self.once and Path(self.once).exists()):
            return observation, reward, *rest
        if self.once:
            Path(self.once).touch()
        if self.fault == "raise":
            raise ZeroDivisionError("the wheel came off")
        if self.fault == "exit":
            os._exit(1)
        if self.fault == "nan_observation":
            return observation * np.nan, reward, *rest
        return observation, {"nan_reward": np.nan, "huge_reward": 1e38}[self.fault], *rest


@registered
class Unrepeatable(Count):
    def step(self, action):
        observation, *rest = super().step(action)
        return observation + np.random.default_rng().random(1, np.float32), *rest


@registered
class Careless(Constant):
    """Ignores the seed it is given, draws from the global generators, and remembers earlier episodes."""

    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.position, self.episodes = np.zeros(1, np.float32), self.episodes + 1
        return self.position, {}

    def step(self, action):
        noise = random.random() + np.random.random() + self.np_random.random()  # noqa: NPY002
        return self.position, action * self.episodes + noise, True, False, {}


def greedy_return(policy, episodes=20):
    env, total = policy.make_env(), 0.0
    for seed in range(episodes):
        policy.reset()
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, over = total + reward, terminated or truncated
    return total / episodes
