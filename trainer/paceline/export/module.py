"""A policy as a torch module, from batches of raw observations to the env's own actions.

The network is the very one that trained. Only the two ends are written again, as `envs.spaces` does them row by row.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from paceline.envs.spaces import Actions, Leaf
from paceline.nets.backend import Array
from paceline.nets.torch_backend import TorchBackend
from paceline.nets.weights import Weights
from paceline.policy import Policy

_MEMORY = ["hidden", "cell"]
_EXAMPLE_ROWS = 2
"""Tracing takes a dimension of 0 or 1 for a constant."""

Place = tuple[str | int, ...]


class _PortableBackend(TorchBackend):
    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Training picks an operator by the batch's size and the CPU, and neither is known here."""
        return torch.addmm(bias, x, weight)


class _NotedWeights(Weights):
    """Notes which weights are read, so that critics and target networks stay out of the file."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(_PortableBackend(), {name: torch.tensor(array) for name, array in arrays.items()})
        self.read: dict[str, Tensor] = {}

    def __getitem__(self, name: str) -> Tensor:
        return self.read.setdefault(name, super().__getitem__(name))


class PolicyModule(torch.nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._model, self._observations = policy.model, policy.model.spaces.observations
        leaves = self._observations.leaves
        memory = [torch.from_numpy(part) for part in self._model.initial_memory(_EXAMPLE_ROWS)]
        self._example = (_nested({leaf.path: _example(leaf) for leaf in leaves}), *memory)
        self.input_names = [".".join(map(str, ("observation", *leaf.path))) for leaf in leaves] + _MEMORY[: len(memory)]
        self.output_names = ["action"] + [f"next_{name}" for name in _MEMORY[: len(memory)]]
        self.description = {"algorithm": policy.spec.algorithm, "env": policy.spec.env.id}

        self._act(noted := _NotedWeights(policy.weights), *self._example)
        self._buffer_names = {name: name.replace(".", "_") for name in noted.read}
        for name, weight in noted.read.items():
            self.register_buffer(self._buffer_names[name], weight)

    def forward(self, observation: Any, hidden: Tensor | None = None, cell: Tensor | None = None) -> Any:
        arrays = {name: getattr(self, buffer) for name, buffer in self._buffer_names.items()}
        memory = [part for part in (hidden, cell) if part is not None]
        return self._act(Weights(_PortableBackend(), arrays), observation, *memory)

    def trace(self) -> torch.export.ExportedProgram:
        """Return the program, for batches of any size."""
        shapes, batch = torch.export.ShapesCollection(), {0: torch.export.Dim("batch")}
        observation, *memory = self._example
        for tensor in [*(_at(observation, leaf.path) for leaf in self._observations.leaves), *memory]:
            shapes[tensor] = batch
        free = shapes.dynamic_shapes(self, self._example)
        program = torch.export.export(self.eval(), self._example, dynamic_shapes=free)
        for node in list(program.graph.nodes):
            node.meta.pop("stack_trace", None)  # It holds this machine's paths.
            if node.target is torch.ops.aten._assert_tensor_metadata.default:
                program.graph.erase_node(node)  # It would refuse float64, just before the cast that takes it.
        program.graph_module.recompile()
        return program

    def _act(self, w: Weights, observation: Any, *memory: Tensor) -> Any:
        vectors = [_encode(leaf, _at(observation, leaf.path)) for leaf in self._observations.vectors]
        images = [_encode(leaf, _at(observation, leaf.path)) for leaf in self._observations.images]
        parts = [torch.cat(vectors, -1), *images] if vectors else images
        features, remembered = self._model.observe(w, parts, list(memory))
        action = _decode(self._model.spaces.actions, self._model.act(w, features, 0))
        return (action, *remembered) if memory else action


def _example(leaf: Leaf) -> Tensor:
    dtype = torch.int64 if leaf.kind == "choices" else getattr(torch, leaf.dtype)
    return torch.zeros((_EXAMPLE_ROWS, *leaf.shape), dtype=dtype)


def _nested(tensors: dict[Place, Tensor]) -> Any:
    """Return the dicts and tuples in which each tensor lies at its path."""
    if () in tensors:
        return tensors[()]
    keys = list(dict.fromkeys(path[0] for path in tensors))
    members = {key: _nested({path[1:]: value for path, value in tensors.items() if path[0] == key}) for key in keys}
    return tuple(members.values()) if keys == list(range(len(keys))) else members


def _at(observation: Any, path: Place) -> Tensor:
    for key in path:
        observation = observation[key]
    return observation


def _encode(leaf: Leaf, values: Tensor) -> Tensor:
    if leaf.kind == "image":
        return (values.movedim(-1, -3) if leaf.channels_last else values).reshape(-1, *leaf.image_shape)
    if leaf.kind == "numbers":
        return values.reshape(-1, leaf.width).float()
    columns = values.reshape(-1, len(leaf.counts))
    spans = enumerate(zip(leaf.starts, leaf.counts, strict=True))
    return torch.cat([columns[:, i : i + 1] == torch.arange(start, start + n) for i, (start, n) in spans], -1).float()


def _decode(space: Actions, actions: Array) -> Tensor:
    if space.counts:
        actions = actions + torch.tensor(space.starts)
    else:
        centre, radius, low, high = map(torch.tensor, space.scale)
        actions = torch.minimum(torch.maximum(actions * radius + centre, low), high)
    return actions.to(getattr(torch, space.dtype)).reshape(-1, *space.shape)
