"""RLlib's experiment files: `name: {env, run, stop, config}`."""

import re
import reprlib
from functools import partial
from typing import Any

from paceline.importing.draft import Draft, Given, flatten
from paceline.importing.env_ids import without_version
from paceline.importing.rllib.defaults import ALGORITHMS, DEFAULTS
from paceline.importing.rllib.grids import over_grid
from paceline.importing.rllib.keys import ALIASES, FIXED, SECTIONS, WITHOUT_EFFECT
from paceline.importing.rllib.on_policy import write_on_policy
from paceline.importing.rllib.replay import write_replay
from paceline.importing.rllib.running import write_running, write_stop
from paceline.spec import SpecError

Experiments = dict[str, list[Given]]


def experiments_in(document: Any) -> Experiments:
    """Return the experiments by name, or nothing if this is another kind of file. A lone one needs no name."""

    def is_experiment(value: Any) -> bool:
        return isinstance(value, dict) and any(str(key).lower() in ("run", "config") for key in value)

    named = {"": document} if is_experiment(document) else document if isinstance(document, dict) else {}
    return {str(name): list(flatten(one, SECTIONS)) for name, one in named.items() if is_experiment(one)}


def _is(key: str, one: Given) -> bool:
    return one.spelling.lower() in (key, f"config.{key}")


def _find(key: str, given: list[Given]) -> Any:
    return next((one.value for one in given if _is(key, one)), None)


def _ours(run: object) -> str | None:
    return ALGORITHMS.get(re.sub(r"[\s_-]", "", str(run)).upper())


def _pick(experiments: Experiments, env: str | None, algorithm: str | None) -> str:
    def value(name: str, key: str) -> Any:
        return _find(key, experiments[name])

    names = list(experiments)
    if algorithm:
        if _ours(algorithm) is None:
            raise SpecError.at("--algorithm", f"should be one of {', '.join(DEFAULTS)}.")
        names = [name for name in names if value(name, "run") is None or _ours(value(name, "run")) == _ours(algorithm)]
    if env and len(names) > 1:
        names = [name for name in names if without_version(str(value(name, "env"))) == without_version(env)]
    if len(names) != 1:
        listed = ", ".join(f"{name} ({value(name, 'run')} on {value(name, 'env')})".strip() for name in experiments)
        raise SpecError.at("", f"--env and --algorithm should pick one experiment, and {len(names)} fit: {listed}.")
    return names[0]


def _translate_point(name: str, given: list[Given]) -> Draft:
    given = [one for spelling, value in given for one in flatten({spelling: value}, SECTIONS)]  # Those that were grids.
    run = _find("run", given)
    if (algorithm := _ours(run)) is None:
        cause = "is missing, so --algorithm is required" if run is None else f"{reprlib.repr(run)} is not here"
        raise SpecError.at("run", f"{cause}. The algorithms are {', '.join(DEFAULTS)}.")
    draft = Draft("RLlib", given, DEFAULTS[algorithm], ALIASES)
    if name:
        draft.write("name", name[:200])
    draft.write("algorithm", algorithm, "run")
    write_running(draft)
    write = write_replay if "replay_buffer_config.capacity" in draft.defaults else write_on_policy
    write_stop(draft, write(draft, algorithm))
    for key, allowed in FIXED.items():
        if key not in draft.fates:
            draft.allow_only(key, *allowed)
    for why, patterns in WITHOUT_EFFECT.items():
        draft.ignore(why, patterns)
    return draft


def translate(experiments: Experiments, env: str | None, algorithm: str | None) -> Draft:
    name = _pick(experiments, env, algorithm)
    given = experiments[name]
    if env:
        given = [Given("env", env), *(one for one in given if not _is("env", one))]
    if algorithm and _find("run", given) is None:
        given = [Given("run", algorithm), *(one for one in given if not _is("run", one))]
    return over_grid(given, partial(_translate_point, name))
