"""The `paceline` command: the library's commands, and the server's. Only the server's import Django."""

from typing import Annotated

import typer

from paceline.cli import app
from paceline_server.operations import commands
from paceline_server.operations.commands import DataDir


@app.command()
def up(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    data_dir: DataDir = None,
    example: Annotated[bool, typer.Option("--example", help="On a first start, submit an example run.")] = False,
) -> None:
    """Start the server and print a login link.

    Ctrl-C checkpoints every run and stops it.
    """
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


app.command(short_help="Run one process of the server, for Compose or systemd.")(commands.service)
app.command(short_help="Back up the database, checkpoints and datasets.")(commands.backup)
app.command()(commands.restore)
app.command(
    short_help="Run one of Django's commands.",
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)(commands.manage)


def main() -> None:
    app()
