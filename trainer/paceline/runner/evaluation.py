"""Greedy episodes on an env of their own, which leave training as it was."""

from contextlib import closing
from statistics import pstdev

import numpy as np

from paceline.envs import global_generators
from paceline.envs.making import build_env
from paceline.policy import Policy
from paceline.policy.evaluation import evaluation_seeds, play


def evaluate(policy: Policy) -> dict[str, float]:
    """Play the spec's evaluation episodes."""
    # The training envs may draw from the global generators too.
    with global_generators.preserved(), closing(build_env(policy.spec.env)) as env:
        scores = play(policy, env, evaluation_seeds(policy.spec), policy.spec.evaluation.max_episode_steps)
    deviation = pstdev(scores.returns) if np.isfinite(scores.mean) else np.nan
    return {"eval/return_mean": scores.mean, "eval/return_std": deviation, "eval/length_mean": scores.mean_length}
