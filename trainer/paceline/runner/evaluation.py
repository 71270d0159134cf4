"""Greedy episodes on an env of their own, which leave training as it was."""

from contextlib import closing
from statistics import fmean, pstdev

import numpy as np

from paceline.envs import global_generators
from paceline.envs.making import build_env
from paceline.policy import Policy


def evaluate(policy: Policy) -> dict[str, float]:
    """Play the spec's evaluation episodes. They start from the same seeds each time, so that scores can be compared."""
    settings, returns, lengths = policy.spec.evaluation, [], []
    seeds = np.random.SeedSequence(policy.spec.seed, spawn_key=(2,)).generate_state(settings.episodes).tolist()
    # The training envs may draw from the global generators too.
    with global_generators.preserved(), closing(build_env(policy.spec.env)) as env:
        for seed in seeds:
            policy.reset()
            observation, total, length, ended = env.reset(seed=seed)[0], 0.0, 0, False
            while not ended and length < settings.max_episode_steps:
                observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
                total, length, ended = total + np.asarray(reward, float).item(), length + 1, terminated or truncated
            returns.append(total)
            lengths.append(length)
    mean = fmean(returns)
    deviation = pstdev(returns) if np.isfinite(mean) else np.nan
    return {"eval/return_mean": mean, "eval/return_std": deviation, "eval/length_mean": fmean(lengths)}
