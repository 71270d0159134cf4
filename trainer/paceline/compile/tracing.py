"""From a function of tensors to a graph, and from the graph to an AOTInductor package."""

import json
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

_OPTIONS = {
    # Otherwise Inductor compiles a test program for each instruction set, which takes as long as the step.
    "cpp.vec_isa_ok": True,
    "aot_inductor.enable_line_tables": False,
}


def trace(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> GraphModule:
    """Return the graph of all that `function` does, backward passes included."""
    return make_fx(lambda *tensors: function(*tensors), tracing_mode="fake")(*inputs)


def fingerprint(graph: GraphModule) -> str:
    """Return text that differs between any two graphs that would compile differently."""
    constants = {name: tensor.tolist() for name, tensor in graph.named_buffers()}
    return json.dumps([graph.code, constants, _OPTIONS])


def build(graph: GraphModule, inputs: Sequence[Tensor], package: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        program = torch.export.export(graph, tuple(tensor.clone() for tensor in inputs))
        torch._inductor.aoti_compile_and_package(program, package_path=str(package), inductor_configs=dict(_OPTIONS))
