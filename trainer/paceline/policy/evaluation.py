"""Playing greedy episodes with a policy, and saying how sure their mean is."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean

import gymnasium
import numpy as np

from paceline.envs import global_generators
from paceline.policy import Policy
from paceline.spec import Spec

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Scores:
    """Each episode's return and length."""

    returns: list[float]
    lengths: list[int]
    cut_short: int
    """How many episodes reached the step limit before the env ended them."""

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for this policy's mean return, or None after one episode."""
        from scipy.special import stdtrit

        if (count := len(self.returns)) < 2:
            return None
        margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * np.std(self.returns, ddof=1)) / math.sqrt(count)
        return self.mean - margin, self.mean + margin

    @property
    def mean_length(self) -> float:
        return fmean(self.lengths)


def evaluation_seeds(spec: Spec) -> list[int]:
    """Return the seeds of a run's own evaluations. They are the same each time, so that scores can be compared."""
    return np.random.SeedSequence(spec.seed, spawn_key=(2,)).generate_state(spec.evaluation.episodes).tolist()


def play(policy: Policy, env: gymnasium.Env, seeds: list[int], max_steps: int) -> Scores:
    """Play an episode from each seed."""
    returns, lengths, ended = zip(*_episodes(policy, env, seeds, max_steps), strict=True)
    return Scores(list(returns), list(lengths), ended.count(False))


def _episodes(policy: Policy, env: gymnasium.Env, seeds: list[int], limit: int) -> Iterator[tuple[float, int, bool]]:
    for seed in seeds:
        policy.reset()
        observation, total, length, ended = env.reset(seed=seed)[0], 0.0, 0, False
        while not ended and length < limit:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, length, ended = total + np.asarray(reward, float).item(), length + 1, terminated or truncated
        yield total, length, bool(ended)


def evaluate(policy: Policy, episodes: int = 20, seed: int = 0, max_steps: int | None = None) -> Scores:
    """Play greedy episodes in a new env, which is reset with `seed`, `seed + 1` and so on. This runs the spec's code.

    An episode is cut short after `max_steps`, by default the spec's `evaluation.max_episode_steps`.
    """
    if episodes < 1:
        raise ValueError(f"episodes should be at least 1, got {episodes}.")
    with global_generators.preserved(), closing(policy.make_env()) as env:
        seeds = list(range(seed, seed + episodes))
        return play(policy, env, seeds, max_steps or policy.spec.evaluation.max_episode_steps)
