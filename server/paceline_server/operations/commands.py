"""The commands of those who operate a server. Django is imported only once one of them runs."""

import contextlib
import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None,
    typer.Option(help="Holds the database, checkpoints and logs.", show_default="your user data folder"),
]


class Service(StrEnum):
    MIGRATE = "migrate"
    WEB = "web"
    WORKER = "worker"
    RECONCILER = "reconciler"
    RAY = "ray"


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
    from paceline_server.supervisor import KeepsCrashing

    try:
        with _server_in(data_dir):
            local.serve(host, port, example)
    except KeepsCrashing as error:
        raise _refusal(str(error), status=1) from None


def token(
    data_dir: DataDir = None,
    link: Annotated[bool, typer.Option("--link", help="Print a one-time login link instead.")] = False,
) -> None:
    """Print a new API token for the first account."""
    from paceline_server import local

    with _server_in(data_dir):
        typer.echo(local.new_credential(link))


def service(
    name: Service,
    host: Annotated[str, typer.Option(help="For web: the address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="For web.")] = 8000,
    check: Annotated[bool, typer.Option("--check", help="Start nothing. Exit with 0 if it is healthy.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Run one process of the server in the foreground, for Compose or systemd. `migrate` prepares the database."""
    from paceline_server.operations import services

    with _server_in(data_dir):
        if check:
            healthy = services.is_healthy(name, host, port)
            typer.echo(f"{name} is {'healthy' if healthy else 'not healthy'}.")
            raise typer.Exit(0 if healthy else 1)
        services.run(name, host, port)


def backup(
    target: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")], data_dir: DataDir = None
) -> None:
    """Copy the database, checkpoints and datasets as they are at one moment. Runs go on meanwhile."""
    with _server_in(data_dir), _backup_errors():
        from paceline_server.operations.backup import back_up

        back_up(target)
    typer.echo(f"Backed up to {target}")


def restore(
    source: Annotated[Path, typer.Argument(help="A folder that `paceline backup` wrote.")], data_dir: DataDir = None
) -> None:
    """Load a backup into an empty data folder and database."""
    with _server_in(data_dir), _backup_errors():
        from paceline_server.operations import backup

        backup.restore(source)
    typer.echo("Restored. Runs that were training go on from their checkpoints when the server starts.")


def manage(
    arguments: Annotated[list[str], typer.Argument(help="A Django command and its options.")], data_dir: DataDir = None
) -> None:
    """Run one of Django's commands, such as `changepassword NAME`, as manage.py does in a checkout."""
    from django.core.management import execute_from_command_line

    with _server_in(data_dir):
        execute_from_command_line(["paceline manage", *arguments])


@contextlib.contextmanager
def _server_in(data_dir: Path | None) -> Iterator[None]:
    from django.core.exceptions import ImproperlyConfigured
    from django.db import OperationalError

    from paceline_server.data_folder import DataFolder

    DataFolder.find(data_dir).select()
    try:
        yield
    except ImproperlyConfigured as error:
        raise _refusal(str(error)) from None
    except OperationalError as error:
        raise _refusal(f"Cannot use the database: {error}") from None
    except OSError as error:
        raise _refusal(f"{error.filename}: {os.strerror(error.errno)}." if error.errno else str(error)) from None


@contextlib.contextmanager
def _backup_errors() -> Iterator[None]:
    import django

    from paceline_server.operations.databases import BackupError

    django.setup()
    try:
        yield
    except BackupError as error:
        raise _refusal(str(error)) from None


def _refusal(message: str, status: int = 2) -> typer.Exit:
    typer.secho(message, fg="red", err=True)
    return typer.Exit(status)
