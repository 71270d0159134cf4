"""The array operations that networks are written in, on numpy.

A torch call costs more than a step of a simple env, so acting runs on numpy views of the very weights being learnt.
"""

from typing import Any

import numpy as np

Array = Any
"""A numpy array or a torch tensor, as the backend has it."""

_ZERO = np.zeros((), np.float32)


class Backend:
    exp: Any = np.exp
    log: Any = np.log
    tanh: Any = np.tanh
    concatenate: Any = staticmethod(np.concatenate)
    minimum: Any = np.minimum

    def linear(self, x: Array, weight: Array, bias: Array) -> Array:
        y = x.dot(weight)
        y += bias
        return y

    def relu(self, x: Array) -> Array:
        return np.maximum(x, _ZERO)

    def silu(self, x: Array) -> Array:
        return x * self.sigmoid(x)

    def identity(self, x: Array) -> Array:
        return x

    def detach(self, x: Array) -> Array:
        """Return `x`, but let no gradient through."""
        return x

    def sigmoid(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * x)

    def clip(self, x: Array, low: float, high: float) -> Array:
        return np.minimum(np.maximum(x, low), high)

    def log_softmax(self, x: Array) -> Array:
        shifted = x - x.max(-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))

    def pick(self, x: Array, columns: Array) -> Array:
        """Return x[row, columns[row]] for each row."""
        return x[np.arange(len(x)), columns]

    def convolutions(self, images: Array, scale: float, layers: list[tuple[Array, Array, int]]) -> Array:
        """Scale images, apply each (weight, bias, stride) with a ReLU, and flatten. numpy has no fast way to."""
        from paceline.nets.torch_backend import TorchBackend, torch

        tensors = [(torch.from_numpy(weight), torch.from_numpy(bias), stride) for weight, bias, stride in layers]
        return TorchBackend().convolutions(torch.from_numpy(images), scale, tensors).numpy()
