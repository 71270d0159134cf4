"""The array operations that networks are written in, on torch."""

import torch
from torch import Tensor

from paceline.nets.backend import Backend
from paceline.ops import products


class TorchBackend(Backend):
    """Matmuls and convolutions run in `precision`; everything else, weights included, stays float32."""

    exp = staticmethod(torch.exp)
    log = staticmethod(torch.log)
    tanh = staticmethod(torch.tanh)
    concatenate = staticmethod(torch.cat)
    minimum = staticmethod(torch.minimum)

    def __init__(self, precision: torch.dtype = torch.float32) -> None:
        self._precision = precision

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if self._precision is torch.float32:
            if products.gains(x, weight.T):
                return products.linear(x, weight.T) + bias
            return torch.addmm(bias, x, weight)
        return (x.to(self._precision) @ weight.to(self._precision)).float() + bias

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def detach(self, x: Tensor) -> Tensor:
        return x.detach()

    def sigmoid(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def clip(self, x: Tensor, low: float, high: float) -> Tensor:
        return x.clamp(low, high)

    def log_softmax(self, x: Tensor) -> Tensor:
        return x.log_softmax(-1)

    def pick(self, x: Tensor, columns: Tensor) -> Tensor:
        # A mask and not a gather, whose gradient is a scatter that does not fuse.
        return (x * (torch.arange(x.shape[-1], device=x.device) == columns[:, None])).sum(-1)

    def convolutions(self, images: Tensor, scale: float, layers: list[tuple[Tensor, Tensor, int]]) -> Tensor:
        x = images.contiguous(memory_format=torch.channels_last).to(self._precision) * scale
        for weight, bias, stride in layers:
            x = torch.conv2d(x, weight.permute(0, 3, 1, 2).to(x.dtype), bias.to(x.dtype), stride).relu()
        return x.permute(0, 2, 3, 1).flatten(1).float()
