"""Greedy episodes on an env of their own, which leave training as it was."""

import random
from contextlib import closing
from statistics import fmean, pstdev

import numpy as np

from paceline.policy import Policy


def evaluate(policy: Policy) -> dict[str, float]:
    """Play the spec's evaluation episodes. They start from the same seeds each time, so that scores can be compared."""
    settings, returns, lengths = policy.spec.evaluation, [], []
    seeds = np.random.SeedSequence(policy.spec.seed, spawn_key=(2,)).generate_state(settings.episodes).tolist()
    global_states = random.getstate(), np.random.get_state()  # noqa: NPY002
    with closing(policy.make_env()) as env:
        for seed in seeds:
            policy.reset()
            observation, total, length, ended = env.reset(seed=seed)[0], 0.0, 0, False
            while not ended and length < settings.max_episode_steps:
                observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
                total, length, ended = total + np.asarray(reward, float).item(), length + 1, terminated or truncated
            returns.append(total)
            lengths.append(length)
    # An env that draws from the global generators shares them with the training envs.
    random.setstate(global_states[0])
    np.random.set_state(global_states[1])  # noqa: NPY002
    mean = fmean(returns)
    deviation = pstdev(returns) if np.isfinite(mean) else np.nan
    return {"eval/return_mean": mean, "eval/return_std": deviation, "eval/length_mean": fmean(lengths)}
