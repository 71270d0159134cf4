"""Linear layers for a CPU. In decoding a few rows meet a large matrix, which BLAS would repack for every token."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from paceline.ops import products

_FEW = range(4, 129)


class CPULinear(torch.nn.Linear):
    packed: tuple[Tensor, Tensor | None] | None = None
    """While decoding: the weight as oneDNN reads it, and the bias."""

    def forward(self, input: Tensor) -> Tensor:
        if self.packed:
            weight, bias = self.packed
            return products.product(input.to(weight.dtype), weight, bias)
        if torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        if products.gains(input, self.weight):
            output = products.linear(input, self.weight)
        elif not torch.is_grad_enabled() and input.shape[:-1].numel() in _FEW:
            # With the operands swapped, it is the small one that is repacked.
            output = torch.mm(self.weight, input.flatten(0, -2).T).T.contiguous().unflatten(0, input.shape[:-1])
        else:
            return super().forward(input)
        return output if self.bias is None else output + self.bias


def speed_up(model: torch.nn.Module) -> None:
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.__class__ = CPULinear


@contextmanager
def packed_weights(model: torch.nn.Module, rows: int, precision: torch.dtype) -> Iterator[bool]:
    """Keep a second copy of the weights for decoding about this many rows, if that pays. Give whether it does."""
    layers = [module for module in model.modules() if isinstance(module, CPULinear)] if products.has_avx512() else []
    try:
        for layer in layers:
            bias = None if layer.bias is None else layer.bias.detach().to(precision)
            layer.packed = products.packed(layer.weight.detach().to(precision), rows), bias
        yield bool(layers)
    finally:
        for layer in layers:
            layer.packed = None
