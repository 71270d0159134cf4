"""Adam (Kingma and Ba 2015) and RMSprop as functions of flat tensors, because torch's cannot be traced whole."""

from typing import NamedTuple

import torch
from torch import Tensor

BETA_1, BETA_2 = 0.9, 0.999
RMSPROP_DECAY = 0.99
# The moments of a dead unit would decay into denormal numbers, on which many CPUs are a hundred times slower.
_FLOOR = 1e-30


class AdamState(NamedTuple):
    """All but `parameters` start as zeros."""

    parameters: Tensor
    mean: Tensor
    square: Tensor
    filled: Tensor
    """1 - beta ** steps for each moment. As a power, compiled code would work it out anew for every parameter."""


def adam(state: AdamState, gradient: Tensor, learning_rate: Tensor, epsilon: Tensor | float) -> AdamState:
    """Return the state after one step."""
    mean = state.mean.lerp(gradient, 1 - BETA_1) + _FLOOR
    square = state.square.lerp(gradient * gradient, 1 - BETA_2) + _FLOOR
    first, second = state.filled[0] * BETA_1 + (1 - BETA_1), state.filled[1] * BETA_2 + (1 - BETA_2)
    step = learning_rate / first * mean / ((square * (1 / second)).sqrt() + epsilon)
    return AdamState(state.parameters - step, mean, square, torch.stack([first, second]))


def rmsprop(state: AdamState, gradient: Tensor, learning_rate: Tensor, epsilon: Tensor | float) -> AdamState:
    """Return the state after one step of torch's form, whose first steps are ten times the learning rate."""
    square = state.square.lerp(gradient * gradient, 1 - RMSPROP_DECAY) + _FLOOR
    step = learning_rate * gradient / (square.sqrt() + epsilon)
    return state._replace(parameters=state.parameters - step, square=square)


def rmsprop_tf(state: AdamState, gradient: Tensor, learning_rate: Tensor, epsilon: Tensor | float) -> AdamState:
    """Return the state after one step of TensorFlow's form: the mean square starts at 1, and epsilon is in its root."""
    square = state.square.lerp(gradient * gradient, 1 - RMSPROP_DECAY) + _FLOOR
    filled = state.filled * RMSPROP_DECAY + (1 - RMSPROP_DECAY)
    step = learning_rate * gradient / (square + (1 - filled[1]) + epsilon).sqrt()
    return AdamState(state.parameters - step, state.mean, square, filled)


OPTIMIZERS = {"adam": adam, "rmsprop": rmsprop, "rmsprop_tf": rmsprop_tf}


def clip_norm(gradient: Tensor, norm: Tensor, limit: Tensor) -> Tensor:
    """Return `gradient`, whose norm is `norm`, scaled down to at most `limit`."""
    return gradient * (limit / (norm + 1e-6)).clamp(max=1)
