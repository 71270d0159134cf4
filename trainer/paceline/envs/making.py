"""Building the env that a spec names."""

import importlib
import importlib.util
import inspect
import warnings
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

from paceline.spec.sections import Env


def registration(settings: Env) -> EnvSpec | None:
    """Return the registry's entry for an env, after importing what registers it. None if the id has no version."""
    module, _, name = settings.id.rpartition(":")
    if module:
        importlib.import_module(module)
    elif name not in gymnasium.registry and (name.startswith("ALE/") or "NoFrameskip" in name):
        if importlib.util.find_spec("ale_py") is None:
            raise ImportError("Atari games need the atari extra: pip install '.[atari]' in the checkout.")
        importlib.import_module("ale_py")
    if name not in gymnasium.registry:
        name = next((known for known in gymnasium.registry if known.lower() == name.lower()), name)
    return gymnasium.registry.get(name)


def is_atari(settings: Env) -> bool:
    """Whether the env is an Atari game seen through its screen."""
    entry = registration(settings)
    return bool(entry and str(entry.entry_point).startswith("ale_py") and settings.kwargs.get("obs_type") != "ram")


def _check_switches(settings: Env) -> None:
    """Refuse text for an argument that is true or false. In YAML 1.2 `no` is text, and any text counts as true."""
    texts = [name for name, value in settings.kwargs.items() if isinstance(value, str)]
    if not (texts and (entry := registration(settings)) and entry.entry_point):
        return
    creator = load_env_creator(entry.entry_point) if isinstance(entry.entry_point, str) else entry.entry_point
    for name, parameter in inspect.signature(creator).parameters.items():
        if name in texts and isinstance(parameter.default, bool):
            raise TypeError(f"kwargs.{name} should be true or false, got {settings.kwargs[name]!r}.")


def build_env(settings: Env, **kwargs: Any) -> gymnasium.Env:
    """Return one copy of the env as the policy sees it: wrapped, preprocessed and stacked.

    The spec's `code` must have been imported.
    """
    atari = is_atari(settings)
    kwargs = {"disable_env_checker": True} | settings.kwargs | kwargs
    frame_skip = kwargs.pop("frameskip", 4) if atari else 1
    _check_switches(settings)
    if atari:  # The preprocessing skips the frames, because it pools the last two.
        kwargs["frameskip"] = 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is out of date")
        env = gymnasium.make(entry.id if (entry := registration(settings)) else settings.id, **kwargs)
    if atari:
        env = AtariPreprocessing(env, frame_skip=frame_skip)
    for wrapper in settings.wrappers:
        wrap: Any = load_env_creator(wrapper.id)
        env = wrap(env, **wrapper.kwargs)
    if (frames := settings.frame_stack or (4 if atari else 1)) > 1:
        env = FrameStackObservation(env, frames)
    return env
