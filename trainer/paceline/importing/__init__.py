"""Other tools' configs as specs, with an account of each key. Nothing in a config is ever run, or imported."""

from typing import Any, NamedTuple

from paceline.importing import rllib, zoo
from paceline.importing.draft import Fate, Line
from paceline.importing.writing import as_yaml
from paceline.spec import Problem, SpecError
from paceline.spec.documents import read_value

__all__ = ["Fate", "Imported", "Line", "import_config"]


class Imported(NamedTuple):
    spec: dict[str, Any]
    yaml: str
    """The spec, with comments that say where each value came from."""
    account: list[Line]


def import_config(
    text: str | bytes,
    filename: str = "",
    env: str | None = None,
    algorithm: str | None = None,
    drop_unsupported: bool = False,
) -> Imported:
    """Return the spec for one entry of an rl-zoo file or one experiment of an RLlib file, or raise SpecError.

    `env` and `algorithm` pick the entry. For rl-zoo, `filename` can stand in for `algorithm`.
    """
    document = read_value(text, "file")
    if document is None:
        raise SpecError.at("", "line 1: the file is empty.")
    if isinstance(document, dict) and "algorithm" in document:
        raise SpecError.at("", "This is a Paceline spec already. Train or submit it as it is.")
    if experiments := rllib.experiments_in(document):
        draft = rllib.translate(experiments, env, algorithm)
    elif entries := zoo.entries_in(document):
        draft = zoo.translate(entries, filename, env, algorithm)
    else:
        raise SpecError.at(
            "", "line 1: expected rl-zoo's env ids, each with n_timesteps and policy, or RLlib's run, env and config."
        )
    account = draft.account()
    if not drop_unsupported and (refused := [line for line in account if line.fate is Fate.UNSUPPORTED]):
        raise SpecError(
            *(Problem(line.key, f"unsupported: {line.note}") for line in refused),
            Problem("", "Learning may differ without what is unsupported. To import the rest, use --drop-unsupported."),
        )
    draft.check()
    return Imported(draft.spec(), as_yaml(draft), account)
