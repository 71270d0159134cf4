"""rl-zoo's hyperparameter files: one for each algorithm, with an entry for each env."""

import re
import reprlib
from pathlib import PurePath
from typing import Any

from paceline.importing.draft import Draft, Given, flatten
from paceline.importing.env_ids import is_atari, without_version, working_versions
from paceline.importing.literals import read_literal
from paceline.importing.zoo.algorithms import write_algorithm
from paceline.importing.zoo.defaults import DEFAULTS
from paceline.importing.zoo.envs import write_envs
from paceline.importing.zoo.policies import write_policy
from paceline.spec import SpecError
from paceline.spec.fields import nearest, suggest

Entries = dict[str, dict[Any, Any]]

_SHARED = ("default", "atari")
"""The entries that are for no env in particular."""
_MARKS = {"n_timesteps", "policy"}
_PYTHON = ("policy_kwargs", "normalize")
_SECTIONS = (*_PYTHON, "policy_kwargs.optimizer_kwargs")


def entries_in(document: Any) -> Entries:
    """Return the entries by env id, or nothing if this is another kind of file. One with no id is the default."""

    def is_entry(value: Any) -> bool:
        return isinstance(value, dict) and any(str(key).lower() in _MARKS for key in value)

    if is_entry(document):
        return {"default": document}
    if not (isinstance(document, dict) and any(map(is_entry, document.values()))):
        return {}
    return {str(name): entry for name, entry in document.items() if isinstance(entry, dict)}


def _algorithm(filename: str, named: str | None) -> str:
    if named:
        if named.strip().lower() not in DEFAULTS:
            raise SpecError.at("--algorithm", f"rl-zoo's {reprlib.repr(named)} is not here. {suggest(named, DEFAULTS)}")
        return named.strip().lower()
    words = set(re.split(r"[^a-z0-9]+", PurePath(filename).stem.lower()))
    if len(found := words & DEFAULTS.keys()) != 1 or "lstm" in words:
        raise SpecError.at("--algorithm", f"is required, as the file's name is not one of {', '.join(DEFAULTS)}.")
    return found.pop()


def _entry_for(entries: Entries, env: str | None) -> tuple[str, str]:
    """Return the entry's name and the env's id."""
    ids = [name for name in entries if name not in _SHARED]
    if not env:
        if len(ids) != 1:
            raise SpecError.at("--env", f"is required. The file has entries for {', '.join(entries)}.")
        return ids[0], ids[0]
    if env in _SHARED:
        raise SpecError.at("--env", f"should be an env's id. The entry {env} is taken for one that has none.")
    exact = [name for name in ids if name.lower() == env.lower()]
    related = [name for name in ids if without_version(name) == without_version(env)]
    if exact or related:
        return (exact or related)[0], (exact or [env])[0]
    shared = "atari" if is_atari(env) else "default"
    misspelt = shared == "default" and nearest(env, ids) and not working_versions(env)
    if shared not in entries or misspelt:
        raise SpecError.at("--env", f"the file has no entry for {reprlib.repr(env)}. {suggest(env, ids)}")
    return shared, env


def _without_python(key: Any, value: Any) -> Any:
    if str(key).lower() not in _PYTHON or not isinstance(value, str):
        return value
    try:
        return read_literal(value)
    except ValueError as error:
        raise SpecError.at(key, str(error)) from None


def translate(entries: Entries, filename: str, env: str | None, algorithm: str | None) -> Draft:
    algorithm = _algorithm(filename, algorithm)
    name, env = _entry_for(entries, env and env.strip())
    entry = {key: _without_python(key, value) for key, value in entries[name].items()}
    draft = Draft("SB3", [Given("env", env), *flatten(entry, _SECTIONS)], DEFAULTS[algorithm])
    if "n_timesteps" not in draft.given:
        raise SpecError.at("n_timesteps", f"is required, and the entry {reprlib.repr(name)} has none.")
    draft.write("algorithm", algorithm)
    write_envs(draft, env)
    if name != env:
        draft.explain(f"with the settings of the entry {name}", "env")
    write_algorithm(draft, algorithm)
    write_policy(draft, algorithm)
    draft.ignore("only logging depends on it", "verbose tensorboard_log stats_window_size monitor_kwargs")
    draft.ignore("only memory depends on it", "optimize_memory_usage")
    return draft
