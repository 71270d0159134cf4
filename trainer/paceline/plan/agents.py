"""Checking an agent's spec against its real env, and deciding how to run it."""

import math
import os
import shutil
import sys
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from paceline.dispatch import partition
from paceline.envs.making import build_env
from paceline.envs.spaces import Actions, Observations, Spaces, UnsupportedSpace
from paceline.plan.memory import check_memory
from paceline.plan.resources import Resources, allot, describe, import_spec_code, recipes_of
from paceline.plan.sizes import batch_rows, iteration_steps, multiplies, rollout_length, sequence_length
from paceline.spec import Spec, SpecError
from paceline.spec.defaults import PROFILES
from paceline.spec.params import (
    EpisodicParams,
    GaussianParams,
    ImpalaParams,
    PPOParams,
    ReplayParams,
    ShardedReplayParams,
    SoftTargetParams,
)
from paceline.spec.recipes import Recipe

# Rough costs. They set only choices that must follow from the spec alone, so that a seed gives one result.
_ACTING_SECONDS = 20e-6
_ENV_SECONDS = 2e-6
_EAGER_UPDATE_SECONDS = 700e-6
_TRACED_UPDATE_SECONDS = 70e-6
_FLOPS_PER_SECOND = 150e9
_COMPILE_SECONDS = 25
_FLOPS_PER_THREAD = 40e6
_GPU_FROM_FLOPS = 1e8
_REPORT_SECONDS = 0.15

NO_COMPILER = "Compiling needs a C++ compiler: install g++ (apt install g++) or Xcode's command line tools."


@dataclass(frozen=True, kw_only=True)
class Plan(Resources):
    spaces: Spaces
    learner_rows: int
    """The most env steps that one learner takes at a time."""


def _inspect_env(spec: Spec) -> Spaces:
    try:
        env = build_env(spec.env)
    except Exception as error:
        raise SpecError.at("env", f"cannot make {spec.env.id}. {describe(error)}") from error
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
    if spaces.actions.counts and isinstance(spec.params, GaussianParams) and spec.params.state_dependent_noise:
        message = f"is for continuous actions, but {spec.env.id} has {env.action_space}."
        raise SpecError.at("params.state_dependent_noise", message)
    return spaces


def learner_recipe(spec: Spec) -> Recipe:
    """Return how a batch is divided among learners. Its rows are independent, so none need stay together."""
    return recipes_of(spec).update.model_copy(update={"keep_together": "none"})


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


def plan_agent(spec: Spec) -> Plan:
    """Decide how one run goes. Raise SpecError if its env cannot be made or does not suit it, or it cannot fit."""
    code = import_spec_code(spec)
    spaces, params = _inspect_env(spec), spec.params
    steps, updates, rows = iteration_steps(spec), _iteration_updates(spec), batch_rows(spec)
    check_memory(spec, spaces)
    if isinstance(params, ImpalaParams) and spec.buffer and spec.buffer.size < rows:
        raise SpecError.at("buffer.size", f"holds {spec.buffer.size} steps, and one update needs {rows}.")
    shards = params.replay_shards if isinstance(params, ShardedReplayParams) and params.remote_shards else 0

    passes = 14 if isinstance(params, SoftTargetParams) else 5
    flops = 2 * passes * rows * multiplies(spec, spaces)
    resources = allot(
        spec, min(int(flops / _FLOPS_PER_THREAD), 8 * spec.workers.learners), flops >= _GPU_FROM_FLOPS, shards
    )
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
    iteration_seconds = traced_seconds if traced else eager_seconds
    episodic = isinstance(params, EpisodicParams) and params.train_every_episodes

    return Plan(
        **resources,
        spaces=spaces,
        traced=traced,
        lacks_compiler=wants_trace and not has_compiler,
        learner_rows=_learner_rows(spec),
        code=code,
        report_every=1 if episodic else math.ceil(_REPORT_SECONDS / iteration_seconds),
    )
