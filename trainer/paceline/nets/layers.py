"""Layers. Making one declares its weights in a layout, and calling it with those weights computes."""

import math
from itertools import pairwise

from paceline.envs.spaces import Leaf, Observations
from paceline.nets.backend import Array
from paceline.nets.weights import Initializer, Layout, Weights, constant, orthogonal, uniform
from paceline.spec import Spec
from paceline.spec.sections import Network

OBSERVATION_MEAN = "statistics.observation_mean"
OBSERVATION_SCALE = "statistics.observation_scale"
REWARD_SCALE = "statistics.reward_scale"
_OBSERVATION_LIMIT = 10.0
_RELU_GAIN = math.sqrt(2)


def _initializers(fan_in: int, gain: float | None) -> tuple[Initializer, Initializer]:
    """Return a weight's and its bias's: orthogonal with this gain, or torch's default for None."""
    return (uniform(fan_in), uniform(fan_in)) if gain is None else (orthogonal(gain), constant(0))


def _dense(layout: Layout, name: str, inputs: int, outputs: int, gain: float | None) -> tuple[str, str]:
    weight, bias = _initializers(inputs, gain)
    return layout.add(f"{name}.weight", (inputs, outputs), weight), layout.add(f"{name}.bias", (1, outputs), bias)


def _gain(network: Network, gain: float = _RELU_GAIN) -> float | None:
    return gain if network.initialization == "orthogonal" else None


class Hidden:
    """Dense layers, each with the activation. `widths` begins with that of the input."""

    def __init__(self, layout: Layout, name: str, widths: list[int], network: Network) -> None:
        gain = _gain(network)
        self._hidden = [_dense(layout, f"{name}.{i}", a, b, gain) for i, (a, b) in enumerate(pairwise(widths))]
        self._activation, self.latent_width = network.activation, widths[-1]

    def latent(self, w: Weights, x: Array) -> Array:
        linear, activation = w.xp.linear, getattr(w.xp, self._activation)
        for weight, bias in self._hidden:
            x = activation(linear(x, w[weight], w[bias]))
        return x


class MLP(Hidden):
    """`output_gain` scales an orthogonal start. Policy gradients need a small one (Andrychowicz et al. 2021)."""

    def __init__(
        self, layout: Layout, name: str, inputs: int, outputs: int, network: Network, output_gain: float = 1
    ) -> None:
        super().__init__(layout, name, [inputs, *network.hidden], network)
        gain = _gain(network, output_gain)
        self._weight, self._bias = _dense(layout, f"{name}.output", self.latent_width, outputs, gain)

    def output(self, w: Weights, latent: Array) -> Array:
        return w.xp.linear(latent, w[self._weight], w[self._bias])

    def __call__(self, w: Weights, x: Array) -> Array:
        return w.xp.linear(self.latent(w, x), w[self._weight], w[self._bias])


class CNN:
    """The network of Mnih et al. 2015, or a smaller one for images that it would shrink to nothing."""

    def __init__(self, layout: Layout, name: str, image: Leaf, gain: float | None) -> None:
        channels, height, width = image.image_shape
        large = min(height, width) >= 36
        filters = [(32, 8, 4), (64, 4, 2), (64, 3, 1)] if large else [(16, 3, 1), (32, 3, 2)]
        self._scale, self._layers = image.scale, []
        for i, (outputs, kernel, stride) in enumerate(filters):
            weight, bias = _initializers(channels * kernel**2, gain)
            self._layers.append(
                (
                    layout.add(f"{name}.{i}.weight", (outputs, kernel, kernel, channels), weight),
                    layout.add(f"{name}.{i}.bias", (outputs,), bias),
                    stride,
                )
            )
            channels, height, width = outputs, (height - kernel) // stride + 1, (width - kernel) // stride + 1
        self.width = 512 if large else 128
        self._weight, self._bias = _dense(layout, f"{name}.output", channels * height * width, self.width, gain)

    def __call__(self, w: Weights, images: Array) -> Array:
        layers = [(w[weight], w[bias], stride) for weight, bias, stride in self._layers]
        return w.xp.relu(w.xp.linear(w.xp.convolutions(images, self._scale, layers), w[self._weight], w[self._bias]))


class Encoder:
    """Observation parts to one matrix of features.

    Normalisation is part of the network, so buffers hold raw observations and a saved policy needs nothing else.
    """

    def __init__(self, layout: Layout, name: str, observations: Observations, spec: Spec) -> None:
        network = spec.network
        self._vectors = 1 if observations.width else 0
        self._normalize = spec.normalize.observations and observations.width > 0
        if self._normalize:
            layout.add(OBSERVATION_MEAN, (1, observations.width), constant(0))
            layout.add(OBSERVATION_SCALE, (1, observations.width), constant(1))
        self._custom, images = None, observations.images
        if network.encoder:
            from paceline.nets.custom_encoder import CustomEncoder  # It needs torch.

            self._custom = CustomEncoder(layout, f"{name}.encoder", observations, network.encoder, spec.seed)
            self._cnns, width = [], self._custom.width
        else:
            self._cnns = [CNN(layout, f"{name}.image_{i}", image, _gain(network)) for i, image in enumerate(images)]
            width = observations.width + sum(cnn.width for cnn in self._cnns)
        self._shared = Hidden(layout, f"{name}.shared", [width, *network.shared_hidden], network)
        self.width = self._shared.latent_width
        self.plain = not (images or network.encoder or network.shared_hidden)
        """Whether the features are just the observation's numbers, normalised or not."""

    def __call__(self, w: Weights, observation: list[Array]) -> Array:
        first = observation[0]
        if self._normalize:
            first = (first - w[OBSERVATION_MEAN]) * w[OBSERVATION_SCALE]
            first = w.xp.clip(first, -_OBSERVATION_LIMIT, _OBSERVATION_LIMIT)
        if self.plain:
            return first
        if self._custom:
            return self._shared.latent(w, self._custom(w, [first, *observation[1:]]))
        seen = [cnn(w, images) for cnn, images in zip(self._cnns, observation[self._vectors :], strict=True)]
        return self._shared.latent(w, w.xp.concatenate([first, *seen] if self._vectors else seen, -1))


class LSTM:
    """Its memory is [hidden, cell]. `project` and `step` are apart so that a whole sequence projects in one matmul."""

    def __init__(self, layout: Layout, name: str, inputs: int, width: int) -> None:
        self.width = width
        self._weight, self._bias = _dense(layout, f"{name}.input", inputs, 4 * width, math.sqrt(4 * width / inputs))
        self._recurrent = layout.add(f"{name}.recurrent.weight", (width, 4 * width), orthogonal(1))

    def project(self, w: Weights, x: Array) -> Array:
        return w.xp.linear(x, w[self._weight], w[self._bias])

    def step(self, w: Weights, projected: Array, memory: list[Array]) -> list[Array]:
        xp, (hidden, cell), n = w.xp, memory, self.width
        gates = xp.linear(hidden, w[self._recurrent], projected)
        # The 1 starts the forget gate open, so that gradients reach back from the first update on.
        cell = xp.sigmoid(gates[:, :n] + 1) * cell + xp.sigmoid(gates[:, n : 2 * n]) * xp.tanh(gates[:, 3 * n :])
        return [xp.sigmoid(gates[:, 2 * n : 3 * n]) * xp.tanh(cell), cell]
