"""A user's torch module as a layer, whose weights lie in the flat arrays with all the others."""

import zlib

import numpy as np
import torch
from torch import Tensor

from paceline.envs.spaces import Observations
from paceline.envs.user_code import build
from paceline.nets.backend import Array
from paceline.nets.weights import Layout, Weights, constant
from paceline.spec.sections import Custom


class CustomEncoder:
    """The module is made with the shape of each part of an observation, and is called with a batch of each.

    It stays in evaluation mode, so that it is a pure function, and acting and learning see the same network.
    """

    def __init__(self, layout: Layout, name: str, observations: Observations, custom: Custom, seed: int) -> None:
        shapes = [shape for shape, _ in observations.parts]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(zlib.crc32(name.encode(), seed))
            self._module: torch.nn.Module = build(custom, *shapes).eval()
            with torch.no_grad():  # This also gives lazy modules their weights.
                features = self._module(*(torch.zeros(2, *shape) for shape in shapes))
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != 2:
            got = list(features.shape) if isinstance(features, Tensor) else type(features).__name__
            raise ValueError(f"{custom.id} should return features as [batch, width], but for a batch of 2 gave {got}.")
        self.width = features.shape[1]
        self._scales = [None] * bool(observations.width) + [image.scale for image in observations.images]
        self._names, self._dtypes = {}, {}
        for key, tensor in (*self._module.named_parameters(), *self._module.named_buffers()):
            full_name = f"{name}.{key}" if tensor.requires_grad else f"statistics.{name}.{key}"
            self._names[key] = layout.add(full_name, tuple(tensor.shape), constant(tensor.detach().numpy()))
            self._dtypes[key] = tensor.dtype

    def __call__(self, w: Weights, observation: list[Array]) -> Array:
        parts = zip(map(torch.as_tensor, observation), self._scales, strict=True)
        inputs = tuple(part if scale is None else part.float() * scale for part, scale in parts)
        weights = {key: torch.as_tensor(w[name]).to(self._dtypes[key]) for key, name in self._names.items()}
        features = torch.func.functional_call(self._module, weights, inputs)
        return features.numpy() if isinstance(observation[0], np.ndarray) else features
