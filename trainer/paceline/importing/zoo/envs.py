"""The keys of an rl-zoo entry that say what is played, and for how long."""

from typing import Any

from pydantic import JsonValue

from paceline.importing.draft import Draft
from paceline.importing.env_ids import is_atari, write_env
from paceline.spec.fields import Count, PositiveCount

_ATARI_WRAPPER = "stable_baselines3.common.atari_wrappers.AtariWrapper"
_Wrapper = str | dict[str, dict[str, JsonValue] | None]


def _wrapper(path: str, kwargs: Any) -> Any:
    module, _, name = path.rpartition(".")
    # Gymnasium has moved its wrappers between modules, and always offers them from this one.
    named = f"gymnasium.wrappers:{name}" if module.startswith(("gymnasium.", "gym.")) else f"{module}:{name}"
    return {"id": named, "kwargs": kwargs} if kwargs else named


def _write_wrappers(draft: Draft, atari: bool) -> None:
    listed = draft.read("env_wrapper", list[_Wrapper] | _Wrapper) or []
    wrappers = []
    for item in listed if isinstance(listed, list) else [listed]:
        for path, kwargs in item.items() if isinstance(item, dict) else [(item, None)]:
            if path != _ATARI_WRAPPER:
                wrappers.append(_wrapper(path, kwargs))
            elif kwargs or not atari:
                draft.refuse("AtariWrapper is built in for Atari games only, and takes no settings", "env_wrapper")
            else:
                draft.explain("Atari preprocessing is built in, but a lost life does not end an episode", "env_wrapper")
    if wrappers:
        draft.write("env.wrappers", wrappers, "env_wrapper", note="their packages must be installed")
    draft.ignore("it lists no wrapper", "env_wrapper")


def _write_normalization(draft: Draft) -> None:
    on = draft.read("normalize", bool) or any(key.startswith("normalize.") for key in draft.given)
    for key, path in (("normalize.norm_obs", "normalize.observations"), ("normalize.norm_reward", "normalize.rewards")):
        draft.defaults[key] = on
        draft.write(path, draft.read(key, bool), key, "normalize")
    draft.allow_only("normalize.clip_obs", 10)
    draft.allow_only("normalize.epsilon", 1e-8)
    draft.allow_only("normalize.gamma", draft.read("gamma"))


def write_envs(draft: Draft, env_id: str) -> None:
    atari = is_atari(write_env(draft, env_id))
    if draft.read("env_kwargs"):
        draft.copy("env_kwargs", "env.kwargs", dict[str, JsonValue])
    draft.ignore("it is empty", "env_kwargs")
    _write_wrappers(draft, atari)
    if atari or "frame_stack" in draft.given:
        draft.write("env.frame_stack", draft.read("frame_stack", PositiveCount) or 1, "frame_stack")
    draft.copy("n_timesteps", "stop.env_steps", PositiveCount)
    draft.copy("n_envs", "num_envs", PositiveCount)
    draft.copy("seed", "seed", Count)
    draft.copy("device", "device", str)
    _write_normalization(draft)
