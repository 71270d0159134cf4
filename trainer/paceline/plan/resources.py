"""What every kind of run needs decided: its code, its recipes, and what it reserves."""

import inspect
import os
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paceline.envs.user_code import Sources, find, import_code, read_code
from paceline.spec import AnySpec, SpecError
from paceline.spec.fields import suggest
from paceline.spec.recipes import PRESETS, Recipes

WORKERS_PER_CORE = 4
CPUS_PER_WORKER = 0.125
"""What a worker reserves in Ray: so little that the most workers allowed fit beside their learner."""


@dataclass(frozen=True, kw_only=True)
class Resources:
    traced: bool = False
    lacks_compiler: bool = False
    """True if `compile: auto` would have traced with a C++ compiler at hand."""
    threads: int
    """Of the run's own process, which is also the learner if there is just one."""
    learner_threads: int
    learner_cpus: float
    cpus: float
    """What the whole run reserves."""
    wanted_gpus: float
    """What it would use. With `device: auto` it does without if there are too few."""
    code: Sources
    """The spec's files as they read when it was checked. They travel to workers, which may share no disk."""
    report_every: int = 1
    """Iterations."""


def describe(error: Exception) -> str:
    return "".join(traceback.format_exception_only(error)).strip().removeprefix("gymnasium.error.")


def import_spec_code(spec: AnySpec) -> Sources:
    """Import the spec's files, and check that the parts it takes from them are there, and take their kwargs."""
    try:
        import_code(sources := read_code(spec.code))
    except Exception as error:
        names, frames = {path.name for path in spec.code}, traceback.extract_tb(error.__traceback__)
        places = [f"{name}, line {frame.lineno}: " for frame in frames if (name := Path(frame.filename).name) in names]
        raise SpecError.at("code", "".join(places[-1:]) + describe(error)) from error
    for path, custom in spec.customs().items():
        try:
            inspect.signature(find(custom)).bind_partial(**custom.kwargs)
        except Exception as error:
            hint = " Is its file listed under code?" if isinstance(error, ModuleNotFoundError) else ""
            raise SpecError.at(path, f"cannot use {custom.id}. {describe(error).rstrip('.')}.{hint}") from error
    return sources


def recipes_of(spec: AnySpec) -> Recipes:
    if not isinstance(spec.dispatch, str):
        return spec.dispatch
    if spec.dispatch not in PRESETS:
        raise SpecError.at("dispatch", f"unknown profile {spec.dispatch[:100]!r}. {suggest(spec.dispatch, PRESETS)}")
    return Recipes.model_validate(dict.fromkeys(Recipes.model_fields, PRESETS[spec.dispatch]))


def allot(spec: AnySpec, useful_threads: int, gpu_pays: bool, shards: int = 0) -> dict[str, Any]:
    """Return the fields of `Resources` that share out the machine. `useful_threads` are for all the learners."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    learners = spec.workers.learners
    helpers = spec.workers.rollout + shards
    workers, most = helpers + (learners if learners > 1 else 0), WORKERS_PER_CORE * cores
    if workers > most and not os.environ.get("PACELINE_RAY_ADDRESS"):  # A cluster has its own say.
        path = "workers.learners" if learners > helpers else "workers.rollout"
        raise SpecError.at(path, f"needs {workers} workers, and {cores} cores hold {most}.")
    if spec.threads and spec.threads > cores:
        raise SpecError.at("threads", f"asks for {spec.threads}, and there are {cores} cores.")
    spare_cores = cores - spec.workers.rollout - (learners > 1)
    threads = spec.threads or max(1, min(spare_cores, useful_threads) // learners)
    learner_cpus = threads if threads > 1 or learners == 1 else CPUS_PER_WORKER
    wants_gpu = spec.device == "cuda" or (spec.device == "auto" and gpu_pays)
    return {
        "threads": threads if learners == 1 else 1,
        "learner_threads": threads,
        "learner_cpus": learner_cpus,
        "cpus": (learners > 1) + learners * learner_cpus + helpers * CPUS_PER_WORKER,
        "wanted_gpus": wants_gpu * learners * spec.workers.gpus_per_learner,
    }
