"""The networks of each family of algorithms, and how they choose actions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from paceline.envs.spaces import Spaces
from paceline.envs.user_code import build
from paceline.nets.backend import Array, Backend
from paceline.nets.distributions import Categorical, Gaussian
from paceline.nets.layers import LSTM, MLP, REWARD_SCALE, Encoder
from paceline.nets.state_dependent import StateDependentGaussian, StateDependentNoise
from paceline.nets.weights import Layout, Shape, Weights, constant
from paceline.spec import Spec
from paceline.spec.params import DeterministicParams, OnPolicyParams, Params, QParams, SACParams

Memory = list[Array]
_OVERRULING, _NOTHING = np.array(1e30, np.float32), np.array(0, np.float32)
_MEAN_LIMIT = 2.0
"""On SAC's mean under state-dependent noise, which could not move an action that tanh has saturated."""


class Model(ABC):
    encoder: Encoder
    """The acting network's."""

    def __init__(self, spec: Spec, spaces: Spaces) -> None:
        self.spaces = spaces
        self.layout = Layout()
        self.layout.add(REWARD_SCALE, (1,), constant(1))

    def bind(self, flat: Mapping[str, np.ndarray]) -> Weights:
        """Return numpy views of the flat groups, to act with."""
        return Weights(Backend(), self.layout.views(flat))

    def initial_memory(self, rows: int) -> Memory:
        return []

    def observe(self, w: Weights, observation: list[Array], memory: Memory) -> tuple[Array, Memory]:
        """Return the features that `act` takes, and the memory after this observation."""
        return self.encoder(w, observation), memory

    @abstractmethod
    def act(self, w: Weights, features: np.ndarray, noise: Array) -> np.ndarray:
        """Return an action for each row. With a noise of 0 it is the greedy one."""


class ActorCritic(Model):
    """A stochastic policy and a state value, on one encoder and one memory."""

    actor: Callable[[Weights, Array], Array]
    """From features to what `distribution` takes."""
    distribution: Categorical | Gaussian | StateDependentGaussian

    def __init__(self, spec: Spec, spaces: Spaces) -> None:
        super().__init__(spec, spaces)
        layout, network, params, actions = self.layout, spec.network, spec.params, spaces.actions
        assert isinstance(params, OnPolicyParams)
        self.encoder = Encoder(layout, "policy", spaces.observations, spec)
        self.lstm = LSTM(layout, "policy.lstm", self.encoder.width, network.memory_size) if network.memory else None
        width = self.encoder.width + (self.lstm.width if self.lstm else 0)
        self.actor = mlp = MLP(layout, "policy.actor", width, actions.width, network, output_gain=0.01)
        self._critic = MLP(layout, "policy.critic", width, 1, network.critic)
        if actions.counts:
            self.distribution = Categorical(actions)
        elif params.state_dependent_noise:
            shape = mlp.latent_width, actions.width
            noise = StateDependentNoise(layout, "policy", shape, params.initial_log_std, params.noise_resample_every)
            self.distribution = StateDependentGaussian(mlp, noise, actions.width)
            self.actor = self.distribution.actor
        else:
            self.distribution = Gaussian(layout, "policy", actions, params.initial_log_std)

    def initial_memory(self, rows: int) -> Memory:
        return [np.zeros((rows, self.lstm.width), np.float32) for _ in range(2)] if self.lstm else []

    def observe(self, w: Weights, observation: list[Array], memory: Memory) -> tuple[Array, Memory]:
        features = self.encoder(w, observation)
        if not self.lstm:
            return features, memory
        memory = self.lstm.step(w, self.lstm.project(w, features), memory)
        return w.xp.concatenate([features, memory[0]], -1), memory

    def unroll(self, w: Weights, observation: list[Array], memory: Memory, ended: Array) -> Array:
        """Return the features of equally long sequences laid end to end, on torch.

        `memory` has a row for each sequence, and is wiped after each step where an episode `ended`.
        """
        features = self.encoder(w, observation)
        if not self.lstm:
            return features
        sequences, outputs = len(memory[0]), []
        projected = self.lstm.project(w, features).reshape(sequences, -1, 4 * self.lstm.width)
        for inputs, kept in zip(projected.unbind(1), (~ended).reshape(sequences, -1, 1).unbind(1), strict=False):
            memory = self.lstm.step(w, inputs, memory)
            outputs.append(memory[0])
            memory = [part * kept for part in memory]
        return w.xp.concatenate([features, w.xp.concatenate(outputs, -1).reshape(len(features), -1)], -1)

    def value(self, w: Weights, features: Array) -> Array:
        return self._critic(w, features).reshape(-1)

    def act(self, w: Weights, features: np.ndarray, noise: Array) -> np.ndarray:
        return self.distribution.sample(w, self.actor(w, features), noise)


class OffPolicyModel(Model):
    @abstractmethod
    def noise(self, rng: np.random.Generator, shape: Shape, level: Array) -> Array:
        """Return noise for `act`, for each of [steps, envs]. `level` is a number, or one for each env as [envs, 1]."""


class GreedyModel(OffPolicyModel):
    """One whose policy is the best action by its own values."""

    @abstractmethod
    def action_value(self, w: Weights, observation: list[Array], actions: Array) -> Array:
        """Return the value of these actions."""

    def greedy_value(self, w: Weights, observation: list[np.ndarray]) -> np.ndarray:
        return self.action_value(w, observation, self.act(w, self.encoder(w, observation), 0))


class QNetwork(GreedyModel):
    """A value for each discrete action. The dueling form (Wang et al. 2016) has one more output, the state's value."""

    def __init__(self, spec: Spec, spaces: Spaces) -> None:
        super().__init__(spec, spaces)
        assert isinstance(spec.params, QParams)
        self._dueling, self._choices = spec.params.dueling, spaces.actions.width
        self.encoder = Encoder(self.layout, "q", spaces.observations, spec)
        self._mlp = MLP(self.layout, "q", self.encoder.width, self._choices + self._dueling, spec.network)

    def values(self, w: Weights, observation: list[Array]) -> Array:
        outputs = self._mlp(w, self.encoder(w, observation))
        if not self._dueling:
            return outputs
        advantages = outputs[:, :-1]
        return advantages + (outputs[:, -1] - advantages.mean(-1))[:, None]

    def action_value(self, w: Weights, observation: list[Array], actions: Array) -> Array:
        return w.xp.pick(self.values(w, observation), actions)

    def noise(self, rng: np.random.Generator, shape: Shape, level: Array) -> np.ndarray:
        """With chance `level`, return bonuses so large that they alone pick the action."""
        draws = rng.random((*shape, self._choices + 1), np.float32)
        return draws[..., 1:] * np.where(draws[..., :1] < level, _OVERRULING, _NOTHING)

    def act(self, w: Weights, features: np.ndarray, noise: Array) -> np.ndarray:
        outputs = self._mlp(w, features)
        return ((outputs[:, :-1] if self._dueling else outputs) + noise).argmax(-1)


class Critics:
    """One or two Q networks on an encoder of their own. For discrete actions they value every choice at once."""

    def __init__(self, layout: Layout, spec: Spec, spaces: Spaces, count: int) -> None:
        self._encoder = Encoder(layout, "critic", spaces.observations, spec)
        inputs, outputs = (0, spaces.actions.width) if spaces.actions.counts else (spaces.actions.width, 1)
        width = self._encoder.width + inputs
        self._mlps = [MLP(layout, f"critic.q{i}", width, outputs, spec.network.critic) for i in range(count)]

    def __call__(self, w: Weights, observation: list[Array], actions: Array = None, count: int = 2) -> list[Array]:
        features = self._encoder(w, observation)
        if actions is None:
            return [mlp(w, features) for mlp in self._mlps[:count]]
        features = w.xp.concatenate([features, actions], -1)
        return [mlp(w, features).reshape(-1) for mlp in self._mlps[:count]]

    def lowest(self, w: Weights, observation: list[Array], actions: Array = None) -> Array:
        first, *others = self(w, observation, actions)
        return w.xp.minimum(first, *others) if others else first


class DeterministicActorCritic(GreedyModel):
    def __init__(self, spec: Spec, spaces: Spaces) -> None:
        super().__init__(spec, spaces)
        assert isinstance(spec.params, DeterministicParams)
        self.encoder = Encoder(self.layout, "actor", spaces.observations, spec)
        self._actor = MLP(self.layout, "actor", self.encoder.width, spaces.actions.width, spec.network)
        self.critics = Critics(self.layout, spec, spaces, 1 + spec.params.twin_critics)

    def action_value(self, w: Weights, observation: list[Array], actions: Array) -> Array:
        return self.critics(w, observation, actions, count=1)[0]

    def noise(self, rng: np.random.Generator, shape: Shape, level: Array) -> np.ndarray:
        return rng.standard_normal((*shape, self.spaces.actions.width), np.float32) * level

    def act(self, w: Weights, features: Array, noise: Array) -> Array:
        actions = w.xp.tanh(self._actor(w, features))
        # With no noise there is nothing to clip, and a clip would cut the gradient of a saturated action.
        return actions if isinstance(noise, int) else w.xp.clip(actions + noise, -1, 1)


class SoftActorCritic(OffPolicyModel):
    """A categorical policy, or a Gaussian one squashed by tanh, with two critics and a temperature."""

    outputs_per_action = 2
    """A mean and a log deviation."""

    def __init__(self, spec: Spec, spaces: Spaces) -> None:
        super().__init__(spec, spaces)
        assert isinstance(spec.params, SACParams)
        actions = spaces.actions
        self._choices = Categorical(actions) if actions.counts else None
        self.encoder = Encoder(self.layout, "actor", spaces.observations, spec)
        outputs = actions.width if self._choices else self.outputs_per_action * actions.width
        self.actor = MLP(self.layout, "actor", self.encoder.width, outputs, spec.network)
        self.critics = Critics(self.layout, spec, spaces, 2)
        self.layout.add("temperature.log", (1,), constant(math.log(spec.params.initial_temperature)))

    def gaussian(self, w: Weights, features: Array, noise: Array) -> tuple[Array, Array]:
        """Return an action before it is squashed, and its log standard deviation."""
        outputs, width = self.actor(w, features), self.spaces.actions.width
        log_std = w.xp.clip(outputs[:, width:], -20, 2)
        return outputs[:, :width] + w.xp.exp(log_std) * noise, log_std

    def noise(self, rng: np.random.Generator, shape: Shape, level: Array) -> np.ndarray:
        if self._choices:
            return self._choices.noise(rng, shape)
        return rng.standard_normal((*shape, self.spaces.actions.width), np.float32)

    def act(self, w: Weights, features: np.ndarray, noise: Array) -> np.ndarray:
        if self._choices:
            return self._choices.sample(w, self.actor(w, features), noise)
        return w.xp.tanh(self.gaussian(w, features, noise)[0])


class StateDependentSoftActorCritic(SoftActorCritic):
    """Acting holds on to a noise matrix. An update needs only the Gaussian that the matrices make at each state."""

    outputs_per_action = 1

    def __init__(self, spec: Spec, spaces: Spaces) -> None:
        super().__init__(spec, spaces)
        params, shape = spec.params, (self.actor.latent_width, spaces.actions.width)
        assert isinstance(params, SACParams)
        self._noise = StateDependentNoise(
            self.layout, "actor", shape, params.initial_log_std, params.noise_resample_every
        )

    def _means_and_latent(self, w: Weights, features: Array) -> tuple[Array, Array]:
        latent = self.actor.latent(w, features)
        return w.xp.clip(self.actor.output(w, latent), -_MEAN_LIMIT, _MEAN_LIMIT), latent

    def gaussian(self, w: Weights, features: Array, noise: Array) -> tuple[Array, Array]:
        means, latent = self._means_and_latent(w, features)
        log_std = self._noise.log_std(w, latent)
        return means + w.xp.exp(log_std) * noise, log_std

    def noise(self, rng: np.random.Generator, shape: Shape, level: Array) -> Array:
        return self._noise.matrices(rng, shape)

    def act(self, w: Weights, features: np.ndarray, noise: Array) -> np.ndarray:
        return w.xp.tanh(self._noise.perturb(w, *self._means_and_latent(w, features), noise))


_MODELS: dict[type[Params], type[Model]] = {
    OnPolicyParams: ActorCritic,
    QParams: QNetwork,
    DeterministicParams: DeterministicActorCritic,
    SACParams: SoftActorCritic,
}


def build_model(spec: Spec, spaces: Spaces) -> Model:
    """Return the spec's networks. If any part of them is the user's own, the spec's `code` must have been imported."""
    if spec.parts.model:
        return build(spec.parts.model, spec, spaces)
    if isinstance(spec.params, SACParams) and spec.params.state_dependent_noise:
        return StateDependentSoftActorCritic(spec, spaces)
    return next(model for family, model in _MODELS.items() if isinstance(spec.params, family))(spec, spaces)
