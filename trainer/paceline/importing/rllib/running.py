"""The keys that every RLlib algorithm has: the env, the workers, the end, and the kinds of values they share."""

from typing import Any

from pydantic import JsonValue

from paceline.importing.draft import Draft
from paceline.importing.env_ids import is_atari, write_env
from paceline.spec.fields import Count, Fraction, NonNegative, Number, Positive, PositiveCount
from paceline.spec.sweeps import MAX_RUNS

ACTIVATIONS = {
    "tanh": "tanh",
    "relu": "relu",
    "swish": "silu",
    "silu": "silu",
    "linear": "identity",
    "None": "identity",
}
_FILTERS = {"NoFilter": False, "MeanStdFilter": True, "ConcurrentMeanStdFilter": True}
_RETURN, _STEPS, _ITERATIONS = "stop.episode_reward_mean", "stop.timesteps_total", "stop.training_iteration"


def envs_at_once(draft: Draft) -> int:
    return max(draft.values["workers.rollout"], 1) * draft.values["num_envs"]


def write_scheduled(draft: Draft, key: str, path: str) -> None:
    """Write a number, or [[step, value], ...] from the key itself or from KEY_schedule, if that is one ramp."""
    listed = f"{key}_schedule" if draft.read(f"{key}_schedule") else key
    if not isinstance(draft.read(listed), list):
        draft.copy(key, path, NonNegative)
        draft.ignore("it is empty", f"{key}_schedule")
        return
    points = draft.read(listed, list[tuple[Count, NonNegative]])
    if not points:
        raise draft.error(listed, "should be a number, or a list of [step, value].")
    (first_step, start), (steps, end) = points[0], points[-1]
    if first_step or len(points) > 2:
        draft.refuse("a schedule here is one ramp from step 0, so only its ends can be kept", listed)
    draft.write(path, {"start": start, "end": end, "steps": max(steps, 1)}, listed)
    draft.ignore(f"{listed} replaces it", key)


def _write_env(draft: Draft) -> None:
    if "env" not in draft.given:
        raise draft.error("env", "is missing, so --env is required.")
    atari = is_atari(write_env(draft, draft.read("env", str)))
    kwargs: dict[str, Any] = draft.read("env_config", dict[str, JsonValue]) or {}
    if atari and kwargs.get("frameskip") == 1:
        kwargs["frameskip"] = 4  # RLlib then skips four frames itself.
    if horizon := draft.read("horizon", PositiveCount | None):
        kwargs["max_episode_steps"] = horizon
    if kwargs:
        draft.write("env.kwargs", kwargs, "env_config", "horizon")
    draft.ignore("it is empty", "env_config horizon")
    if isinstance(draft.read("clip_rewards"), float):
        draft.refuse("rewards can be cut to their sign here, but not to a range", "clip_rewards")
    else:
        draft.copy("clip_rewards", "env.clip_rewards", bool)


def _write_seeds(draft: Draft) -> None:
    samples = draft.read("num_samples", PositiveCount) or 1
    if samples > MAX_RUNS:
        raise draft.error("num_samples", f"makes {samples} runs, and the limit is {MAX_RUNS}.")
    seed = draft.read("seed", Count)
    if samples > 1:
        draft.write("seeds", [(seed or 0) + i for i in range(samples)], "num_samples", "seed")
    elif seed is not None:
        draft.write("seed", seed, "seed")
    draft.ignore("one run, with seed 0, is the default here", "num_samples seed")


def write_running(draft: Draft) -> None:
    _write_env(draft)
    _write_seeds(draft)
    draft.copy("num_workers", "workers.rollout", Count)
    draft.copy("num_envs_per_worker", "num_envs", PositiveCount)
    if (learners := draft.read("num_learners", Count)) is not None:
        draft.write("workers.learners", max(learners, 1), "num_learners")
    if (gpus := draft.read("num_gpus", NonNegative)) is not None:
        draft.write("device", "auto" if gpus else "cpu", "num_gpus")
    draft.copy("eager_tracing", "compile", bool)
    draft.write("normalize.observations", draft.choose("observation_filter", _FILTERS), "observation_filter")
    draft.write("normalize.rewards", False)
    draft.copy("gamma", "params.gamma", Fraction)


def write_stop(draft: Draft, round_steps: int) -> None:
    """`round_steps` are the env steps in one round of collecting, of which RLlib's iteration has at least one."""
    least = "min_sample_timesteps_per_iteration"
    iteration_steps = max(round_steps, draft.read(least, Count))
    draft.copy(_RETURN, "stop.episode_return", Number, "of the last 20 training episodes")
    draft.copy("stop.time_total_s", "stop.seconds", Positive)
    steps = draft.copy(_STEPS, "stop.env_steps", PositiveCount)
    if iterations := draft.read(_ITERATIONS, PositiveCount):
        if iteration_steps == round_steps:
            draft.write("stop.iterations", iterations, _ITERATIONS)
        elif not steps or iterations * iteration_steps < steps:
            draft.write("stop.env_steps", iterations * iteration_steps, _ITERATIONS, least)
        draft.ignore("the limit on steps comes first", _ITERATIONS)
    if not any(path.startswith("stop.") for path in draft.values):
        draft.remarks.append("RLlib would go on for ever. This stops at the algorithm's default budget.")
    if interval := draft.read("evaluation_interval", Count):
        draft.write("evaluation.every_steps", interval * iteration_steps, "evaluation_interval", least)
        if draft.read("evaluation_duration") != "auto" and draft.read("evaluation_duration_unit") != "timesteps":
            draft.copy("evaluation_duration", "evaluation.episodes", PositiveCount)
