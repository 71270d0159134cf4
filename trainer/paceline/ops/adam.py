"""Adam (Kingma and Ba 2015) as a function of flat tensors, because torch's optimisers cannot be traced whole."""

from typing import NamedTuple

from torch import Tensor

BETA_1, BETA_2 = 0.9, 0.999
# The moments of a dead unit would decay into denormal numbers, on which many CPUs are a hundred times slower.
_FLOOR = 1e-30


class AdamState(NamedTuple):
    parameters: Tensor
    mean: Tensor
    square: Tensor
    steps: Tensor


def adam(state: AdamState, gradient: Tensor, learning_rate: Tensor, epsilon: float) -> AdamState:
    """Return the state after one step. `steps` and `learning_rate` are scalars."""
    steps = state.steps + 1
    mean = state.mean.lerp(gradient, 1 - BETA_1) + _FLOOR
    square = state.square.lerp(gradient * gradient, 1 - BETA_2) + _FLOOR
    root = (1 - BETA_2**steps).sqrt()
    step_size = learning_rate * root / (1 - BETA_1**steps)
    return AdamState(state.parameters - step_size * mean / (square.sqrt() + epsilon * root), mean, square, steps)


def clip_norm(gradient: Tensor, norm: Tensor, limit: Tensor) -> Tensor:
    """Return `gradient`, whose norm is `norm`, scaled down to at most `limit`."""
    return gradient * (limit / (norm + 1e-6)).clamp(max=1)
