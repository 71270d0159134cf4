"""Rough figures for the memory that a run takes, in bytes. They count what grows with the spec, and not a GPU's."""

import math
from typing import NamedTuple

import numpy as np
import psutil

from paceline.envs.making import is_atari
from paceline.envs.spaces import Spaces
from paceline.plan.sizes import batch_rows, iteration_steps, multiplies
from paceline.spec import AnySpec, LanguageSpec, Spec, SpecError
from paceline.spec.params import ShardedReplayParams

PROCESS_BYTES = 300_000_000
"""Python with torch and Ray loaded."""


class Memory(NamedTuple):
    total: int
    own: int
    """The part that is in the run's own process."""


def _agent_needs(spec: Spec, spaces: Spaces) -> list[tuple[str, str, float]]:
    """Return the key that sizes each part of a learner, the part, and its bytes."""
    row = sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in spaces.observations.parts)
    # A buffer keeps each frame of a byte image once, and takes memory only as it fills.
    frames = spec.env.frame_stack or (4 if is_atari(spec.env) else 1)
    shared = sum(leaf.width for leaf in spaces.observations.images if leaf.dtype == "uint8")
    stored, size = 2 * (row - shared) + shared / frames, spec.buffer.size if spec.buffer else 0
    rows = iteration_steps(spec) + batch_rows(spec)
    return [
        ("buffer.size", "the buffer", 32 * size + stored * min(size, spec.stop.env_steps or size)),
        ("params", "one rollout and batch", rows * (row + 8 * sum(spec.network.hidden))),
        ("network.hidden", "the weights, with their optimiser,", 32 * multiplies(spec, spaces)),
    ]


def check_memory(spec: Spec, spaces: Spaces) -> None:
    """Raise SpecError, at the key to change, if one part alone is too much for this machine."""
    for path, what, needed in _agent_needs(spec, spaces):
        if needed > (total := psutil.virtual_memory().total):
            raise SpecError.at(path, f"{what} would take {needed / 1e9:,.0f} GB, and there are {total / 1e9:,.0f} GB.")


def _with_processes(spec: AnySpec, own: float, learner: float, rollout: float, shards: int = 0) -> Memory:
    """Add up a run. With one learner, that is in the run's own process."""
    workers, own = spec.workers, PROCESS_BYTES + own
    learners = workers.learners * (PROCESS_BYTES + learner) if workers.learners > 1 else 0
    own += 0 if learners else learner
    return Memory(int(own + learners + workers.rollout * (PROCESS_BYTES + rollout) + shards * PROCESS_BYTES), int(own))


def agent_memory(spec: Spec, spaces: Spaces) -> Memory:
    buffer, batches, weights = (needed for *_, needed in _agent_needs(spec, spaces))
    params = spec.params
    shards = params.replay_shards if isinstance(params, ShardedReplayParams) and params.remote_shards else 0
    memory = _with_processes(spec, batches + (0 if shards else buffer), weights, weights / 8, shards)
    return memory._replace(total=memory.total + int(buffer if shards else 0))


def language_memory(spec: LanguageSpec, on_gpu: bool) -> Memory:
    """Count the weights and what learning keeps for each, but no activations: a lower bound."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(spec.model, trust_remote_code=False).get_text_config()
    width, layers, words = (getattr(config, name, 0) for name in ("hidden_size", "num_hidden_layers", "vocab_size"))
    weights = 4 * width * (12 * width * layers + words)
    copies = 1 if on_gpu or spec.lora else 4 + (spec.params.kl_coef > 0)  # The gradient, Adam's two, the reference.
    return _with_processes(spec, 0, copies * weights, weights)
