"""Checking a spec against its real env, and deciding how to run it. No torch and no Ray.

`python -m paceline.plan` does so for a JSON list of specs on standard input, which lets a server keep users' code out
of its own process.
"""

import itertools
import json
import math
import os
import shutil
import sys
import traceback
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import psutil

from paceline.dispatch import partition
from paceline.envs.making import build_env, import_code
from paceline.envs.spaces import Actions, Observations, Spaces, UnsupportedSpace
from paceline.spec import Spec, SpecError, parse_spec
from paceline.spec.defaults import PROFILES
from paceline.spec.fields import suggest
from paceline.spec.params import (
    ImpalaParams,
    OnPolicyParams,
    PolicyGradientParams,
    PPOParams,
    ReplayParams,
    ShardedReplayParams,
    SoftTargetParams,
)
from paceline.spec.recipes import PRESETS, Recipe

WORKERS_PER_CORE = 4
CPUS_PER_WORKER = 0.125
"""What a worker reserves in Ray: so little that the most workers allowed fit beside their learner."""

# Rough costs on one core. They set only choices that must follow from the spec alone, so that a seed gives one result.
_ACTING_SECONDS = 20e-6
_ENV_SECONDS = 2e-6
_EAGER_UPDATE_SECONDS = 700e-6
_TRACED_UPDATE_SECONDS = 70e-6
_FLOPS_PER_SECOND = 40e9
_IMAGE_MULTIPLIES_PER_PIXEL = 1300
_COMPILE_SECONDS = 25
_FLOPS_PER_THREAD = 25e6
_GPU_FROM_FLOPS = 1e8
_REPORT_SECONDS = 0.15

NO_COMPILER = "Compiling needs a C++ compiler: install g++ (apt install g++) or Xcode's command line tools."


@dataclass(frozen=True)
class Plan:
    spaces: Spaces
    traced: bool
    lacks_compiler: bool
    """True if `compile: auto` would have traced with a C++ compiler at hand."""
    threads: int
    """Of the run's own process, which is also the learner if there is just one."""
    learner_threads: int
    learner_cpus: float
    learner_rows: int
    """The most env steps that one learner takes at a time."""
    cpus: float
    """What the whole run reserves."""
    wanted_gpus: float
    """What it would use. With `device: auto` it does without if there are too few."""
    report_every: int
    """Iterations."""
    code: dict[str, bytes]
    """The spec's files by name, for workers on machines that do not have them."""


def _describe(error: Exception) -> str:
    return "".join(traceback.format_exception_only(error)).strip().removeprefix("gymnasium.error.")


def _inspect_env(spec: Spec) -> Spaces:
    for position, path in enumerate(spec.code):
        try:
            import_code(path)
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if path.name in frame.filename]
            place = f"{path.name}, line {lines[-1]}" if lines else path.name
            raise SpecError.at(f"code.{position}", f"{place}: {_describe(error)}") from error
    try:
        env = build_env(spec.env)
    except Exception as error:
        raise SpecError.at("env", f"cannot make {spec.env.id}. {_describe(error)}") from error
    with closing(env):
        try:
            spaces = Spaces(Observations.of(env.observation_space), Actions.of(env.action_space))
        except UnsupportedSpace as error:
            raise SpecError.at("env", str(error)) from None
    if spaces.actions.kind not in spec.profile.actions:
        *others, last = [name for name, profile in PROFILES.items() if spaces.actions.kind in profile.actions]
        raise SpecError.at(
            "env",
            f"{spec.algorithm} needs {' or '.join(spec.profile.actions)} actions, "
            f"but {spec.env.id} has {env.action_space}. Try {', '.join(others)} or {last}.",
        )
    return spaces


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


def learner_recipe(spec: Spec) -> Recipe:
    """Return how a batch is divided among learners. Its rows are independent, so none need stay together."""
    if not isinstance(spec.dispatch, str):
        return spec.dispatch.update.model_copy(update={"keep_together": "none"})
    if spec.dispatch not in PRESETS:
        raise SpecError.at("dispatch", f"unknown profile {spec.dispatch[:100]!r}. {suggest(spec.dispatch, PRESETS)}")
    return PRESETS[spec.dispatch]


def _learner_rows(spec: Spec) -> int:
    recipe, rows, length = learner_recipe(spec), batch_rows(spec), sequence_length(spec)
    if spec.workers.learners == 1:
        return rows
    last = iteration_steps(spec) % rows if isinstance(spec.params, PPOParams) else 0
    try:
        plans = [
            partition.plan(np.full(n // length, length), None, spec.workers.learners, recipe) for n in (rows, last)
        ]
    except ValueError as error:
        raise SpecError.at("dispatch", str(error)) from None
    return length * max(len(part) for plan in plans for rank in plan.micro_batches for part in rank)


def _iteration_updates(spec: Spec) -> float:
    params, steps = spec.params, iteration_steps(spec)
    if isinstance(params, ReplayParams):
        return steps * params.updates_per_train / params.train_every
    return steps / batch_rows(spec) * (params.epochs if isinstance(params, PPOParams) else 1)


def _multiplies(spec: Spec, spaces: Spaces) -> int:
    """Multiplications in one network's pass over one observation."""
    widths = [spaces.observations.width, *spec.network.hidden, spaces.actions.width]
    pixels = sum(math.prod(leaf.image_shape[1:]) for leaf in spaces.observations.images)
    memory = 4 * spec.network.memory_size**2 if spec.network.memory else 0
    return sum(a * b for a, b in itertools.pairwise(widths)) + memory + pixels * _IMAGE_MULTIPLIES_PER_PIXEL


def _check_memory(spec: Spec, spaces: Spaces, steps: int, rows: int) -> None:
    row = sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in spaces.observations.parts)
    # A buffer keeps each image frame once, and takes memory only as it fills.
    stored = 8 * spaces.observations.width + sum(math.prod(leaf.image_shape[1:]) for leaf in spaces.observations.images)
    size = spec.buffer.size if spec.buffer else 0
    needs = {
        "buffer.size": 32 * size + stored * min(size, spec.stop.env_steps or size),
        "params": (steps + rows) * (row + 8 * sum(spec.network.hidden)),
    }
    for path, needed in needs.items():
        if needed > (total := psutil.virtual_memory().total):
            what = "the buffer" if path == "buffer.size" else "one rollout and batch"
            raise SpecError.at(path, f"{what} would take {needed / 1e9:,.0f} GB, and there are {total / 1e9:,.0f} GB.")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def plan_run(spec: Spec) -> Plan:
    """Decide how one run goes. Raise SpecError if its env cannot be made or does not suit it, or it cannot fit."""
    spaces, params, cores = _inspect_env(spec), spec.params, _cores()
    steps, updates, rows = iteration_steps(spec), _iteration_updates(spec), batch_rows(spec)
    _check_memory(spec, spaces, steps, rows)
    if isinstance(params, ImpalaParams) and spec.buffer and spec.buffer.size < rows:
        raise SpecError.at("buffer.size", f"holds {spec.buffer.size} steps, and one update needs {rows}.")
    shards = params.replay_shards if isinstance(params, ShardedReplayParams) and params.remote_shards else 0
    learners = spec.workers.learners
    helpers = spec.workers.rollout + shards
    workers, most = helpers + (learners if learners > 1 else 0), WORKERS_PER_CORE * cores
    if workers > most and not os.environ.get("PACELINE_RAY_ADDRESS"):  # A cluster has its own say.
        path = "workers.learners" if learners > helpers else "workers.rollout"
        raise SpecError.at(path, f"needs {workers} workers, and {cores} cores hold {most}.")
    if spec.threads and spec.threads > cores:
        raise SpecError.at("threads", f"asks for {spec.threads}, and there are {cores} cores.")

    passes = 14 if isinstance(params, SoftTargetParams) else 5
    flops = 2 * passes * rows * _multiplies(spec, spaces)
    spare_cores = (cores - spec.workers.rollout - (learners > 1)) // learners
    threads = spec.threads or max(1, min(spare_cores, int(flops / learners / _FLOPS_PER_THREAD), 8))
    learner_cpus = threads if threads > 1 or learners == 1 else CPUS_PER_WORKER
    wants_gpu = spec.device == "cuda" or (spec.device == "auto" and flops >= _GPU_FROM_FLOPS)
    untraceable_seconds = (
        rollout_length(spec) * _ACTING_SECONDS + steps * _ENV_SECONDS + updates * flops / _FLOPS_PER_SECOND
    )
    eager_seconds = untraceable_seconds + updates * _EAGER_UPDATE_SECONDS
    traced_seconds = untraceable_seconds + updates * _TRACED_UPDATE_SECONDS

    stop = spec.stop
    limits = [stop.iterations, stop.env_steps and stop.env_steps / steps, stop.seconds and stop.seconds / eager_seconds]
    iterations = min(filter(None, limits), default=spec.profile.budget / steps)
    repaid = iterations * (eager_seconds - traced_seconds) > _COMPILE_SECONDS and not spaces.observations.images
    wants_trace = repaid if spec.compile == "auto" else bool(spec.compile)
    has_compiler = shutil.which(os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")) is not None
    if spec.compile is True and spec.device != "cuda" and not has_compiler:
        raise SpecError.at("compile", f"{NO_COMPILER} Or set compile: false.")
    traced = wants_trace and has_compiler

    return Plan(
        spaces=spaces,
        traced=traced,
        lacks_compiler=wants_trace and not has_compiler,
        threads=threads if learners == 1 else 1,
        learner_threads=threads,
        learner_cpus=learner_cpus,
        learner_rows=_learner_rows(spec),
        cpus=(learners > 1) + learners * learner_cpus + helpers * CPUS_PER_WORKER,
        wanted_gpus=wants_gpu * learners * spec.workers.gpus_per_learner,
        code={path.name: path.read_bytes() for path in spec.code},
        report_every=math.ceil(_REPORT_SECONDS / (traced_seconds if traced else eager_seconds)),
    )


def _needs(spec: Spec) -> dict[str, float]:
    plan = plan_run(spec)
    gpus = plan.wanted_gpus if spec.device == "cuda" else 0
    return {"threads": plan.threads, "cpus": plan.cpus, "gpus": gpus, "wanted_gpus": plan.wanted_gpus}


def main() -> None:
    # Whatever users' code prints goes to standard error, and so cannot corrupt the answer.
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with answer:
        try:
            plans = [_needs(parse_spec(document)) for document in json.load(sys.stdin)]
        except SpecError as error:
            json.dump({"problems": [problem._asdict() for problem in error.problems]}, answer)
        else:
            json.dump({"plans": plans}, answer)


if __name__ == "__main__":
    main()
