"""The `paceline` command: the library's commands, and the server's. Only the server's import Django."""

from pathlib import Path
from typing import Annotated

import typer

from paceline.cli import app

DataDir = Annotated[
    Path | None,
    typer.Option(help="Holds the database, checkpoints and logs.", show_default="your user data folder"),
]


@app.command()
def up(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    data_dir: DataDir = None,
    example: Annotated[bool, typer.Option("--example", help="On a first start, submit an example run.")] = False,
) -> None:
    """Start the server and print a login link. Ctrl-C checkpoints every run and stops it."""
    from paceline_server import local

    with local.plain_errors():
        local.serve(host, port, data_dir, example)


@app.command()
def token(
    data_dir: DataDir = None,
    link: Annotated[bool, typer.Option("--link", help="Print a one-time login link instead.")] = False,
) -> None:
    """Print a new API token for the first account."""
    from paceline_server import local

    with local.plain_errors():
        typer.echo(local.new_credential(data_dir, link))


def main() -> None:
    app()
