"""What all rollout workers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paceline.data import SampleBatch
from paceline.dispatch import Dispatch, Worker, register
from paceline.envs.making import is_atari
from paceline.envs.rollout import Rollout
from paceline.envs.user_code import import_code
from paceline.envs.vector import VectorEnv, vector_env
from paceline.nets.models import build_model
from paceline.ops.moments import Moments
from paceline.ops.returns import discounted_sum
from paceline.plan import Plan, rollout_length
from paceline.spec import Spec

FlatWeights = dict[str, np.ndarray]


@dataclass(slots=True)
class Fragment:
    """What one call to a worker brings back."""

    batch: SampleBatch | None
    env_steps: int
    episodes: list[tuple[int, float, int]]
    """The env, return and length of each episode that ended."""
    version: int = 0
    """The updates that the learner had made when it sent the weights."""
    priorities: np.ndarray | None = None
    observations: Moments | None = None
    returns: Moments | None = None


class Collector(Worker):
    def __init__(self, spec: Spec, plan: Plan) -> None:
        import_code(plan.code)
        self.spec, self.spaces, self.length = spec, plan.spaces, rollout_length(spec)
        self.model: Any = build_model(spec, plan.spaces)
        self._envs: VectorEnv | None = None
        self.flat: FlatWeights = {}
        self._running_returns = np.zeros(spec.num_envs)

    @register(Dispatch.ALL_TO_ALL)
    def start(self, life: int, state: Any = None) -> bool:
        """Make the envs, and return to `state` if one is given. Return whether they are just as they were saved.

        `life` is 0 in a new run. A worker that stands in for another needs a new one, or it would repeat its episodes.
        """
        env_seed, acting_seed = np.random.SeedSequence(self.spec.seed, spawn_key=(1, self.rank, life)).spawn(2)
        self.rng = np.random.default_rng(acting_seed)
        self._envs = self.envs = vector_env(self.spec, self.spaces, env_seed)
        settings = self.spec.env
        self._clip_rewards = is_atari(settings) if settings.clip_rewards is None else settings.clip_rewards
        if state is None:
            return True
        self.rng.bit_generator.state = state["rng"]
        if exact := self.envs.load_state_dict(state["envs"]):
            self._running_returns = state["running_returns"]
            self.restore_episodes(state["episodes"])
        return exact

    @register(Dispatch.ONE_TO_ALL)
    def state_dict(self) -> Any:
        return {
            "rng": self.rng.bit_generator.state,
            "envs": self.envs.state_dict(),
            "running_returns": self._running_returns,
            "episodes": self.episode_state(),
        }

    @register(Dispatch.ONE_TO_ALL)
    def collect(self, flat: FlatWeights, env_steps: int, version: int) -> Fragment:
        """Step every env `length` times with these weights. `env_steps` is the whole run's count, for schedules."""
        if flat is not self.flat:  # In the learner's process they are the same arrays each time.
            self.flat = flat
            self.weights = self.model.bind({group: np.require(a, requirements="W") for group, a in flat.items()})
        rollout = Rollout(self.spaces, self.length, self.envs.observation)
        fragment = Fragment(None, rollout.rewards.size, rollout.episodes, version)
        self.fill(fragment, rollout, env_steps)
        normalize = self.spec.normalize
        if normalize.observations and (width := self.spaces.observations.width):
            fragment.observations = Moments.of(rollout.observations[0][:-1].reshape(-1, width))
        if normalize.rewards:
            fragment.returns = Moments.of(self._returns_so_far(rollout).ravel())
        return fragment

    def close(self) -> None:
        if self._envs:
            self._envs.close()

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        """Play the rollout, and give the fragment its batch."""
        raise NotImplementedError

    def episode_state(self) -> Any:
        """Return what else the collector remembers of the episodes under way."""
        raise NotImplementedError

    def restore_episodes(self, state: Any) -> None:
        raise NotImplementedError

    def play(self, rollout: Rollout, choose: Callable[[int], np.ndarray]) -> None:
        """Fill the rollout, with the actions that `choose` returns for each step."""
        actions, step_envs = rollout.actions, self.envs.step
        for step in range(self.length):
            actions[step] = choose(step)
            step_envs(rollout, step)
        self.envs.observation = rollout.observation(self.length)
        rollout.check_finite()
        if self._clip_rewards:
            np.sign(rollout.rewards, out=rollout.rewards)

    def _returns_so_far(self, rollout: Rollout) -> np.ndarray:
        """Return the discounted sum of each episode's rewards up to each step."""
        decay = self.spec.params.gamma * ~rollout.ended
        rewards = rollout.rewards.astype(np.float64)
        rewards[0] += self._running_returns
        returns = discounted_sum(rewards[::-1], np.roll(decay, 1, 0)[::-1])[::-1]
        self._running_returns = returns[-1] * decay[-1]
        return returns
