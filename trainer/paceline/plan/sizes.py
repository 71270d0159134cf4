"""The sizes of an agent's rollouts, batches and networks."""

import itertools
import math

from paceline.envs.spaces import Spaces
from paceline.spec import Spec
from paceline.spec.params import (
    ImpalaParams,
    OnPolicyParams,
    PolicyGradientParams,
    PPOParams,
    ReplayParams,
    ShardedReplayParams,
)

_IMAGE_MULTIPLIES_PER_PIXEL = 1300


def rollout_length(spec: Spec) -> int:
    """Steps that each env takes in one fragment."""
    params = spec.params
    if isinstance(params, OnPolicyParams | ShardedReplayParams):
        return params.rollout_length
    assert isinstance(params, ReplayParams)
    return math.ceil(params.train_every / (spec.num_envs * max(spec.workers.rollout, 1)))


def sequence_length(spec: Spec) -> int:
    """Steps that stay together in an update."""
    params = spec.params
    if isinstance(params, ImpalaParams):
        return params.rollout_length
    recurrent = isinstance(params, PolicyGradientParams) and spec.network.memory
    return min(params.sequence_length, params.rollout_length) if recurrent else 1  # type: ignore[attr-defined]


def iteration_steps(spec: Spec) -> int:
    """Env steps in one iteration: one worker's fragment if the run is asynchronous, or else one from each."""
    return rollout_length(spec) * spec.num_envs * (1 if spec.profile.asynchronous else max(spec.workers.rollout, 1))


def batch_rows(spec: Spec) -> int:
    """Env steps in one update."""
    params, rows, length = spec.params, iteration_steps(spec), sequence_length(spec)
    if isinstance(params, ReplayParams | ImpalaParams):
        rows = params.batch_size or rows
    elif isinstance(params, PPOParams):
        rows = min(params.minibatch_size, rows)
    return max(rows // length, 1) * length


def multiplies(spec: Spec, spaces: Spaces) -> int:
    """Multiplications in one network's pass over one observation."""
    widths = [spaces.observations.width, *spec.network.shared_hidden, *spec.network.hidden, spaces.actions.width]
    pixels = sum(math.prod(leaf.image_shape[1:]) for leaf in spaces.observations.images)
    memory = 4 * spec.network.memory_size**2 if spec.network.memory else 0
    return sum(a * b for a, b in itertools.pairwise(widths)) + memory + pixels * _IMAGE_MULTIPLIES_PER_PIXEL
