"""Large float32 matrix products on the CPUs where torch's own are slow.

torch multiplies with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN ships with torch too, and is twice as
fast there.
"""

from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor

# Below these, what oneDNN takes for each call outweighs its gain. An eager call pays for Python too.
_LEAST_MULTIPLIES = {"eager": 3_000_000, "traced": 1_000_000}
_LEAST_WIDTH = 16


def has_avx512() -> bool:
    """Whether oneDNN is there, and has its fastest kernels."""
    return bool(torch.cpu.get_capabilities().get("avx512_f")) and torch.backends.mkldnn.is_available()


@cache
def _mkl_is_slow() -> bool:
    return has_avx512() and "AMD" in torch.cpu.get_capabilities()["cpu_name"]


def gains(x: Tensor, weight: Tensor, call: Literal["eager", "traced"] = "eager") -> bool:
    """Whether `linear` is faster than torch's for these."""
    large = x.numel() * len(weight) >= _LEAST_MULTIPLIES[call] and min(weight.shape) >= _LEAST_WIDTH
    return large and x.is_cpu and x.dtype is torch.float32 and _mkl_is_slow()


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return x @ weight.T + bias, with no gradient. `weight` is [outputs, inputs], and may be `packed`."""
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


def packed(weight: Tensor, rows: int) -> Tensor:
    """Return a copy in the order in which `product` reads it for about this many rows."""
    return torch.ops.mkldnn._reorder_linear_weight(weight, rows)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (for_x, for_weight) = ctx.saved_tensors, ctx.needs_input_grad
        outputs, inputs = gradient.flatten(0, -2).T, x.flatten(0, -2).T
        if not for_weight:
            change = None
        elif weight.is_contiguous():  # It is laid out as the weight is, so that nothing copies it again.
            change = product(outputs.contiguous(), inputs)
        else:
            change = product(inputs.contiguous(), outputs).T
        return product(gradient, weight.T) if for_x else None, change


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """Return x @ weight.T, where `weight` is [outputs, inputs]."""
    return _Linear.apply(x, weight)
