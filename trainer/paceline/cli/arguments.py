"""The arguments that several commands take, and reading them."""

import atexit
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paceline.cli.exits import BadInput

if TYPE_CHECKING:
    from paceline.client import Client, Run

LATEST = "latest"

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML or JSON file.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="KEY.PATH=VALUE", help="Such as seed=1 or params.gamma=0.9.")
]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or latest for your newest.")]
RunIds = Annotated[list[str], typer.Argument(metavar="RUN", help="Runs' ids, or latest for your newest.")]
RunOrFolder = Annotated[
    str,
    typer.Argument(metavar="RUN", help="A run's folder, a run's id on the server, or latest for your newest there."),
]
Best = Annotated[bool, typer.Option("--best", help="Take the policy with the best score, and not the newest.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DataDir = Annotated[
    Path | None,
    typer.Option(help="Use the server that `paceline up` runs in this folder.", show_default="your user data folder"),
]


def read_overrides(overrides: list[str] | None) -> dict[str, Any]:
    if not overrides:
        return {}
    from paceline.spec import SpecError
    from paceline.spec.documents import read_value

    values = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not (equals and key):
            raise SpecError.at(override, "should be key.path=value, such as params.gamma=0.9.")
        try:
            values[key] = text if key == "name" else read_value(text)
        except SpecError as error:
            raise SpecError.at(key, str(error)) from None
    return values


def connect(data_dir: Path | None) -> "Client":
    # Each saves a fifth of such a command's time: httpx does without its own command line, which loads click, rich
    # and pygments, and the last garbage collection skips what the imports made.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    atexit.register(gc.freeze)
    from paceline.client import Client

    return Client(data_dir=data_dir)


def find_runs(names: list[str], data_dir: Path | None) -> list["Run"]:
    """Return the server's runs. All are found first, so that one bad id leaves the others untouched."""
    for name in names:
        if not _is_id(name):
            raise BadInput(f"{name!r} is not a run's id, nor {LATEST}. `paceline runs` lists them.")
    client = connect(data_dir)
    return [client.latest() if name == LATEST else client.run(int(name)) for name in dict.fromkeys(names)]


def find_run_or_folder(name: str, data_dir: Path | None) -> "Run | Path":
    if (path := Path(name).expanduser()).exists():
        return path
    if not _is_id(name):
        raise BadInput(f"{name} is neither a folder nor a run's id.")
    return find_runs([name], data_dir)[0]


def _is_id(name: str) -> bool:
    return name == LATEST or (name.isdecimal() and len(name) < 19)
