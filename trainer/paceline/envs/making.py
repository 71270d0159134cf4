"""Building the env that a spec names."""

import atexit
import importlib
import importlib.util
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation

from paceline.spec.sections import Env

_imported: set[tuple[Path, bytes]] = set()


def _name_is_free(path: Path) -> bool:
    """Whether a user's file may be the module of its name. One called random.py must not replace the library's."""
    owner = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    return owner is None or Path(owner.origin or "") in {path, *(other for other, _ in _imported)}


def import_code(path: Path) -> None:
    """Run a user's file as the module of its own name, unless this process has already run it as it now reads."""
    path = path.resolve()
    source = path.read_bytes()
    if (path, source) in _imported:
        return
    if str(path.parent) not in sys.path:  # So that the user's files can import each other.
        sys.path.append(str(path.parent))
    module_spec = importlib.util.spec_from_file_location(path.stem, path)
    if module_spec is None:
        raise ImportError(f"{path.name} is not a Python file.")
    module = importlib.util.module_from_spec(module_spec)
    if _name_is_free(path):
        sys.modules[path.stem] = module
    exec(compile(source, path, "exec"), module.__dict__)
    _imported.add((path, source))


def local_code(paths: list[Path], sources: dict[str, bytes]) -> list[Path]:
    """Return where the user's files are on this machine, writing them out if it has not got these very ones."""
    if all(path.is_file() and path.read_bytes() == sources[path.name] for path in paths):
        return paths
    folder = Path(tempfile.mkdtemp(prefix="paceline-code-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for path in paths:
        (folder / path.name).write_bytes(sources[path.name])
    return [folder / path.name for path in paths]


def registration(settings: Env) -> EnvSpec | None:
    """Return the registry's entry for an env, after importing what registers it. None if the id is not exact."""
    module, _, name = settings.id.rpartition(":")
    if module:
        importlib.import_module(module)
    elif name not in gymnasium.registry and (name.startswith("ALE/") or "NoFrameskip" in name):
        if importlib.util.find_spec("ale_py") is None:
            raise ImportError("Atari games need the atari extra: pip install '.[atari]' in the checkout.")
        importlib.import_module("ale_py")
    return gymnasium.registry.get(name)


def is_atari(settings: Env) -> bool:
    """Whether the env is an Atari game seen through its screen."""
    entry = registration(settings)
    return bool(entry and str(entry.entry_point).startswith("ale_py") and settings.kwargs.get("obs_type") != "ram")


def build_env(settings: Env, code: Iterable[Path] = (), **kwargs: Any) -> gymnasium.Env:
    """Return one copy of the env as the policy sees it: wrapped, preprocessed and stacked."""
    for path in code:
        import_code(path)
    atari = is_atari(settings)
    kwargs = {"disable_env_checker": True} | settings.kwargs | kwargs
    frame_skip = kwargs.pop("frameskip", 4) if atari else 1
    if atari:  # The preprocessing skips the frames, because it pools the last two.
        kwargs["frameskip"] = 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is out of date")
        env = gymnasium.make(settings.id, **kwargs)
    if atari:
        env = AtariPreprocessing(env, frame_skip=frame_skip)
    for wrapper in settings.wrappers:
        wrap: Any = load_env_creator(wrapper.id)
        env = wrap(env, **wrapper.kwargs)
    if (frames := settings.frame_stack or (4 if atari else 1)) > 1:
        env = FrameStackObservation(env, frames)
    return env
