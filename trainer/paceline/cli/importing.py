"""`paceline import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from paceline.cli.text import one_line, table


def import_config(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(metavar="FILE", help="An rl-zoo or RLlib YAML file, or - for standard input."),
    ],
    env: Annotated[str | None, typer.Option(metavar="ID", help="The env whose entry or experiment to take.")] = None,
    algorithm: Annotated[
        str | None, typer.Option(metavar="NAME", help="The algorithm, if the file or its name does not say.")
    ] = None,
    drop_unsupported: Annotated[
        bool, typer.Option("--drop-unsupported", help="Go on without the keys that have no counterpart here.")
    ] = False,
) -> None:
    """Print the spec for an rl-zoo or RLlib config. What became of each key goes to standard error."""
    from paceline import importing
    from paceline.spec.documents import MAX_BYTES

    imported = importing.import_config(file.read(MAX_BYTES + 1), Path(file.name).name, env, algorithm, drop_unsupported)
    rows = [(one_line(key), fate.replace("_", " "), one_line(note)) for key, fate, note in imported.account]
    print(table(("KEY", "FATE", "NOTE"), rows, numeric=()), file=sys.stderr)
    typer.echo(imported.yaml.encode(), nl=False)
