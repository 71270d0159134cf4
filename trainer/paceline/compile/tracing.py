"""From a function of tensors to a graph, and from the graph to an AOTInductor package."""

import json
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch._inductor import ir, lowering, mkldnn_ir
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from paceline.ops import products

_OPTIONS = {
    # Otherwise Inductor compiles a test program for each instruction set, which takes as long as the step.
    "cpp.vec_isa_ok": True,
    "aot_inductor.enable_line_tables": False,
    # From exp, which is three times as fast as the library's tanh, and within 2e-7 of it.
    "cpp.use_decompose_tanh": True,
    # It would put `_addmm` together again.
    "pattern_matcher": False,
    "memory_planning": True,
}
_THIN = 4


def _mm(a: Tensor, b: Tensor) -> Tensor:
    """Write thin products as sums, which fuse with what follows, and leave the others to oneDNN or BLAS."""
    if a.dtype != torch.float32:  # BLAS adds half-precision products up in float32, and these sums would not.
        return NotImplemented
    if a.shape[1] <= _THIN:
        return sum((a[:, k : k + 1] * b[k] for k in range(1, a.shape[1])), a[:, :1] * b[0])
    if b.shape[1] <= _THIN:
        return torch.stack([(a * column).sum(1) for column in b.T.contiguous()], 1)
    if a.shape[0] <= _THIN:
        return torch.stack([(row[:, None] * b).sum(0) for row in a])
    return products.product(a.contiguous(), b.T) if products.gains(a, b.T, "traced") else NotImplemented


def _addmm(bias: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Add the bias in the activation's loop. BLAS would first copy it into every row."""
    return a @ b + bias


_DECOMPOSITIONS: dict[Any, Callable[..., Tensor]] = {
    torch.ops.aten.mm.default: _mm,
    torch.ops.aten.addmm.default: _addmm,
}


def trace(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> GraphModule:
    """Return the graph of all that `function` does, backward passes included."""
    return make_fx(lambda *tensors: function(*tensors), _DECOMPOSITIONS, tracing_mode="fake")(*inputs)


def fingerprint(graph: GraphModule) -> str:
    """Return text that differs between any two graphs that would compile differently."""
    constants = {name: tensor.tolist() for name, tensor in graph.named_buffers()}
    return json.dumps([graph.code, constants, _OPTIONS])


def _lower_product(x: Any, weight: Any, bias: Any, *activation: Any) -> Any:
    """Call oneDNN on the weight as it lies. Inductor's own rule takes only weights that never change."""
    x, weight = ir.ExternKernel.require_contiguous(x), ir.ExternKernel.realize_input(weight)
    layout = ir.FixedLayout(x.get_device(), x.get_dtype(), [x.get_size()[0], weight.get_size()[0]])
    return ir.TensorBox.create(mkldnn_ir.LinearUnary(layout, [x, weight], [None, "none", [-1], ""]))


def build(graph: GraphModule, inputs: Sequence[Tensor], package: Path) -> None:
    rules = {node.target: _lower_product for node in graph.graph.nodes if "_linear_pointwise" in str(node.target)}
    with warnings.catch_warnings(action="ignore"), mock.patch.dict(lowering.lowerings, rules):
        program = torch.export.export(graph, tuple(tensor.clone() for tensor in inputs))
        torch._inductor.aoti_compile_and_package(program, package_path=str(package), inductor_configs=dict(_OPTIONS))
