"""Generalised state-dependent exploration, or gSDE (Raffin et al. 2021).

The noise on an action is the actor's last hidden layer times a random matrix. While the matrix is kept, like states
get like noise. At any one step the action is still Gaussian, with a deviation that depends on the state.
"""

import numpy as np

from paceline.nets.backend import Array
from paceline.nets.distributions import gaussian_entropy, gaussian_log_prob
from paceline.nets.layers import MLP
from paceline.nets.weights import Layout, Shape, Weights, constant

_VARIANCE_FLOOR = 1e-6


class StateDependentNoise:
    """`shape` is the matrix's: [the last hidden layer's width, actions]. Each entry has a learnt deviation."""

    def __init__(self, layout: Layout, name: str, shape: Shape, initial_log_std: float, every: int | None) -> None:
        self._shape, self._every = shape, every
        self._log_std = layout.add(f"{name}.log_std", shape, constant(initial_log_std))

    def _deviations(self, w: Weights) -> Array:
        """Return exp(log_std) up to 1. Beyond that it grows as a logarithm, so that it cannot explode."""
        xp, log_std = w.xp, w[self._log_std]
        return xp.exp(xp.clip(log_std, -20, 0)) + xp.log(1 + xp.relu(log_std))

    def matrices(self, rng: np.random.Generator, shape: Shape) -> list[np.ndarray]:
        """Return a standard normal matrix for each of [steps, envs]. Steps between two draws share one array."""
        steps, envs = shape
        every = self._every or steps
        draws = rng.standard_normal((-(-steps // every), envs, *self._shape), np.float32)
        return [draws[step // every] for step in range(steps)]

    def perturb(self, w: Weights, means: Array, latent: Array, matrices: Array) -> Array:
        if isinstance(matrices, int):  # A noise of 0.
            return means
        return means + (latent[:, None] @ (matrices * self._deviations(w)))[:, 0]

    def log_std(self, w: Weights, latent: Array) -> Array:
        """Return the log deviation of each action, over all matrices."""
        return 0.5 * w.xp.log((latent * latent) @ self._deviations(w) ** 2 + _VARIANCE_FLOOR)


class StateDependentGaussian:
    """An on-policy actor and its distribution. The actor's outputs are the means, and then the last hidden layer."""

    def __init__(self, mlp: MLP, noise: StateDependentNoise, actions: int) -> None:
        self._mlp, self._noise, self._width = mlp, noise, actions

    def actor(self, w: Weights, features: Array) -> Array:
        latent = self._mlp.latent(w, features)
        # The hidden layers learn from the means alone: a wish for more or less noise must not bend them.
        return w.xp.concatenate([self._mlp.output(w, latent), w.xp.detach(latent)], -1)

    def noise(self, rng: np.random.Generator, shape: Shape) -> list[np.ndarray]:
        return self._noise.matrices(rng, shape)

    def sample(self, w: Weights, outputs: Array, noise: Array) -> Array:
        return self._noise.perturb(w, outputs[:, : self._width], outputs[:, self._width :], noise)

    def log_prob(self, w: Weights, outputs: Array, actions: Array) -> Array:
        log_std = self._noise.log_std(w, outputs[:, self._width :])
        return gaussian_log_prob((actions - outputs[:, : self._width]) * w.xp.exp(-log_std), log_std)

    def entropy(self, w: Weights, outputs: Array) -> Array:
        return gaussian_entropy(self._noise.log_std(w, outputs[:, self._width :]))
