"""Stepping many copies of an env, and saving their state without pickling them."""

import zlib
from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from paceline.envs import global_generators
from paceline.envs.making import build_env, registration
from paceline.envs.rollout import Ending, Rollout
from paceline.envs.spaces import Observation, Spaces
from paceline.spec import Spec

MAX_REPLAYED_STEPS = 100_000
"""An episode longer than this cannot be restored, so that one that never ends does not fill the memory."""
_CARTPOLE = "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv"
_NATIVE_FROM = 8
"""Below this many copies, numpy's overhead makes the native form the slower one."""


class VectorEnv(ABC):
    observation: Observation
    """Where the next rollout starts."""

    @abstractmethod
    def step(self, rollout: Rollout, step: int) -> None:
        """Take the rollout's actions for `step`, and write into it what follows."""

    @abstractmethod
    def state_dict(self) -> Any: ...

    @abstractmethod
    def load_state_dict(self, state: Any) -> bool:
        """Return to a saved state. If that fails, start new episodes and return False."""

    @abstractmethod
    def close(self) -> None: ...


class _Episode:
    """One copy of an env, and enough of its current episode to play it again."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.env = env
        self.seed: int | None = None
        self.rng_at_start: Any = None
        self.actions: list[Any] = []
        self.total = 0.0
        self.length = 0

    def restart(self, seed: int | None = None) -> Any:
        self.seed, self.rng_at_start = seed, self.env.np_random.bit_generator.state
        self.actions, self.total, self.length = [], 0.0, 0
        return self.env.reset(seed=seed)[0]

    def numbers(self) -> dict[str, Any]:
        """Return the env's plain numbers, some of which may outlast an episode, as a curriculum's level does."""
        return {name: x for name, x in vars(self.env.unwrapped).items() if type(x) in (bool, int, float)}


class SeparateEnvs(VectorEnv):
    """Any env, as copies stepped in turn."""

    def __init__(self, spec: Spec, spaces: Spaces, seed: np.random.SeedSequence) -> None:
        self._spaces = spaces
        *seeds, global_seed = seed.generate_state(spec.num_envs + 1).tolist()
        global_generators.seed(global_seed)
        self._episodes = [_Episode(build_env(spec.env)) for _ in seeds]
        self._restart(seeds)
        self._first_numbers = [episode.numbers() for episode in self._episodes]

    def _restart(self, seeds: list[int]) -> None:
        self.observation = self._spaces.observations.empty(len(seeds))
        for row, (episode, seed) in enumerate(zip(self._episodes, seeds, strict=True)):
            episode.env.action_space.seed(seed)
            episode.env.np_random = np.random.default_rng(seed)  # For an env whose reset ignores the seed.
            self._spaces.observations.write(episode.restart(seed), self.observation, row)

    def step(self, rollout: Rollout, step: int) -> None:
        observations, rewards = self._spaces.observations, rollout.rewards
        actions = self._spaces.actions.decode(rollout.actions[step])
        for row, episode in enumerate(self._episodes):
            action = actions[row]
            observation, reward, terminated, truncated, _ = episode.env.step(action)
            rewards[step, row] = reward = reward.item() if type(reward) is np.ndarray else float(reward)
            episode.total += reward
            episode.length += 1
            if terminated or truncated:
                rollout.terminated[step, row], rollout.ended[step, row] = terminated, True
                rollout.endings.append(Ending(step, [row], observations.encode(observation)))
                rollout.episodes.append((row, episode.total, episode.length))
                observation = episode.restart()
            elif episode.length <= MAX_REPLAYED_STEPS:
                episode.actions.append(action)
            observations.write(observation, rollout.observations, (step + 1, row))

    def state_dict(self) -> Any:
        episodes = [
            {
                "seed": e.seed,
                "rng": e.rng_at_start,
                "actions": np.array(e.actions),
                "total": e.total,
                "length": e.length,
            }
            # Not those that never changed, which may be handles of this process.
            | {"numbers": {name: x for name, x in e.numbers().items() if x != first.get(name)}}
            for e, first in zip(self._episodes, self._first_numbers, strict=True)
        ]
        return {"episodes": episodes, "observation": self.observation, "globals": global_generators.state()}

    def load_state_dict(self, state: Any) -> bool:
        saved = state["episodes"]
        exact = all(self._replay(row, episode, state["observation"]) for row, episode in enumerate(saved))
        global_generators.restore(state["globals"])
        for episode, entry in zip(self._episodes, saved, strict=True):
            vars(episode.env.unwrapped).update(entry["numbers"])
        if exact:
            self.observation = state["observation"]
        else:
            self._restart([zlib.crc32(repr((entry["rng"], entry["length"])).encode()) for entry in saved])
        return exact

    def _replay(self, row: int, saved: dict[str, Any], expected: Observation) -> bool:
        """Play an episode again from its generator's state, and say whether it ended up where it was."""
        if saved["length"] > MAX_REPLAYED_STEPS:
            return False
        episode = self._episodes[row]
        episode.env.np_random.bit_generator.state = saved["rng"]
        observation = episode.restart(saved["seed"])
        actions = saved["actions"].tolist() if self._spaces.actions.kind == "discrete" else list(saved["actions"])
        for action in actions:
            observation, reward, terminated, truncated, _ = episode.env.step(action)
            if terminated or truncated:
                return False
            episode.total += np.asarray(reward, float).item()
        episode.actions, episode.length = actions, len(actions)
        reached = self._spaces.observations.encode(observation)
        same = all(np.array_equal(part[0], other[row]) for part, other in zip(reached, expected, strict=True))
        return same and episode.total == saved["total"]

    def close(self) -> None:
        for episode in self._episodes:
            episode.env.close()


class NativeCartPoles(VectorEnv):
    """Gymnasium's vectorised CartPole, made to reset within the ending step and not waste the one after it."""

    def __init__(self, entry: EnvSpec, copies: int, seed: np.random.SeedSequence) -> None:
        self._env: Any = gymnasium.make_vec(entry, copies, "vector_entry_point")
        self.observation = [self._env.reset(seed=int(seed.generate_state(1)[0]))[0]]

    def step(self, rollout: Rollout, step: int) -> None:
        env, following = self._env, rollout.observations[0][step + 1]
        following[:], rollout.rewards[step], terminated, _, _ = env.step(rollout.actions[step])
        if not (rows := env.prev_done.nonzero()[0]).size:
            return
        rollout.terminated[step], rollout.ended[step] = terminated, env.prev_done
        rollout.endings.append(Ending(step, rows, [following[rows]]))
        lengths = env.steps[rows].tolist()  # Each step is worth 1, so these are the returns too.
        rollout.episodes.extend(zip(rows.tolist(), lengths, lengths, strict=True))
        env.state[:, rows] = starts = env.np_random.uniform(env.low, env.high, (len(env.state), rows.size))
        following[rows] = starts.T
        env.steps[rows], env.prev_done[rows] = 0, False

    def state_dict(self) -> Any:
        return {"state": self._env.state, "steps": self._env.steps, "rng": self._env.np_random.bit_generator.state}

    def load_state_dict(self, state: Any) -> bool:
        self._env.state, self._env.steps = state["state"].copy(), state["steps"].copy()
        self._env.np_random.bit_generator.state = state["rng"]
        self.observation = [self._env.state.T.astype(np.float32)]
        return True

    def close(self) -> None:
        self._env.close()


def vector_env(spec: Spec, spaces: Spaces, seed: np.random.SeedSequence) -> VectorEnv:
    """Return `spec.num_envs` copies of the env, in its native vector form where that is known to behave the same."""
    entry, settings = registration(spec.env), spec.env
    plain = not (settings.kwargs or settings.wrappers or settings.frame_stack)
    if plain and entry and entry.vector_entry_point == _CARTPOLE and not entry.kwargs and spec.num_envs >= _NATIVE_FROM:
        return NativeCartPoles(entry, spec.num_envs, seed)
    return SeparateEnvs(spec, spaces, seed)
