"""Distributions over actions. Randomness comes in as `noise`, so that a noise of 0 gives the greedy action."""

import math
from itertools import accumulate, pairwise

import numpy as np

from paceline.envs.spaces import Actions
from paceline.nets.backend import Array
from paceline.nets.weights import Layout, Shape, Weights, constant

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Categorical:
    """One choice from logits, or several independent ones from logits laid side by side."""

    def __init__(self, actions: Actions) -> None:
        self._single = actions.kind == "discrete"
        self._width = actions.width
        self._spans = [slice(*bounds) for bounds in pairwise(accumulate(actions.counts, initial=0))]

    def noise(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Return Gumbel noise: the largest noisy logit is a draw from the softmax."""
        return -np.log(rng.standard_exponential((*shape, self._width), np.float32) + 1e-20)

    def sample(self, w: Weights, logits: np.ndarray, noise: Array) -> np.ndarray:
        noisy = logits + noise
        if self._single:
            return noisy.argmax(-1)
        return w.xp.concatenate([noisy[:, span].argmax(-1)[:, None] for span in self._spans], -1)

    def log_prob(self, w: Weights, logits: Array, actions: Array) -> Array:
        if self._single:
            return w.xp.pick(w.xp.log_softmax(logits), actions)
        return sum(w.xp.pick(w.xp.log_softmax(logits[:, span]), actions[:, i]) for i, span in enumerate(self._spans))

    def entropy(self, w: Weights, logits: Array) -> Array:
        parts = [logits] if self._single else [logits[:, span] for span in self._spans]
        return -sum((w.xp.exp(log_probs) * log_probs).sum(-1) for log_probs in map(w.xp.log_softmax, parts))


def gaussian_log_prob(noise: Array, log_std: Array) -> Array:
    """Return the log-density of actions that lie `noise` standard deviations from their mean."""
    return (-0.5 * noise * noise - log_std - _LOG_ROOT_TWO_PI).sum(-1)


def gaussian_entropy(log_std: Array) -> Array:
    return (log_std + 0.5 + _LOG_ROOT_TWO_PI).sum(-1)


class Gaussian:
    """Independent numbers, with a learnt deviation that does not depend on the observation."""

    def __init__(self, layout: Layout, name: str, actions: Actions, initial_log_std: float) -> None:
        self._width = actions.width
        self._log_std = layout.add(f"{name}.log_std", (1, actions.width), constant(initial_log_std))

    def noise(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal((*shape, self._width), np.float32)

    def sample(self, w: Weights, means: np.ndarray, noise: Array) -> np.ndarray:
        return means + w.xp.exp(w[self._log_std]) * noise

    def log_prob(self, w: Weights, means: Array, actions: Array) -> Array:
        return gaussian_log_prob((actions - means) * w.xp.exp(-w[self._log_std]), w[self._log_std])

    def entropy(self, w: Weights, means: Array) -> Array:
        return gaussian_entropy(w[self._log_std])
