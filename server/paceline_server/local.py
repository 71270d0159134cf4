"""A whole server on this machine, as `paceline up` runs it. Models are imported only once the folder is known."""

import contextlib
import os
import socket
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import django
import typer
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError
from filelock import FileLock, Timeout

from paceline.spec import SpecError, read_document
from paceline_server.data_folder import DataFolder
from paceline_server.operations import services
from paceline_server.operations.health import local_url
from paceline_server.supervisor import KeepsCrashing, Supervisor

DEFAULT_URL = "http://127.0.0.1:8000"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class CannotStart(Exception):
    pass


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        typer.secho(f"Cannot use the database: {error}", fg="red", err=True)
        raise typer.Exit(2) from None
    except (CannotStart, ImproperlyConfigured, KeepsCrashing) as error:
        typer.secho(str(error), fg="red", err=True)
        raise typer.Exit(1 if isinstance(error, KeepsCrashing) else 2) from None


def serve(host: str, port: int, data_dir: Path | None, example: bool) -> None:
    folder = _open_folder(data_dir)
    with _alone_in(folder):
        port = _free_port(host, port)
        url = local_url(host, port)
        if host not in LOOPBACK:
            # Other machines know this one by names that we cannot guess, and its data needs a login anyway.
            names = os.environ.get("PACELINE_ALLOWED_HOSTS", "*")
            os.environ["PACELINE_ALLOWED_HOSTS"] = f"{names},{urllib.parse.urlsplit(url).netloc.rpartition(':')[0]}"
        _start_django(folder)
        folder.url.write_text(settings.PUBLIC_URL or url)

        from paceline_server.discovery import published
        from paceline_server.experiments.models import Cluster, Experiment

        Cluster.objects.all().delete()  # /healthz waits for the new reconciler.
        typer.echo(f"Starting Paceline in {folder.root}")
        with published(url), Supervisor(folder, host, port, announce=_warn) as supervisor:
            if supervisor.supervise(until=lambda: Cluster.is_up() and _is_healthy(url)):
                landing = _submit_example() if example and not Experiment.objects.exists() else ""
                typer.echo(f"\nPaceline is ready at {url}\nSign in with this link, which works once:\n")
                typer.secho(f"    {_login_link(folder)}{landing}\n", bold=True)
                supervisor.supervise()
            with contextlib.suppress(OSError):  # The terminal may be gone.
                typer.echo("Stopping once every run has a checkpoint. Press Ctrl-C again to stop now.")


def new_credential(data_dir: Path | None, link: bool) -> str:
    folder = _open_folder(data_dir)
    if not folder.url.exists():
        _warn(f"No server has run in {folder.root} yet. If yours keeps its data elsewhere, pass --data-dir.")
    _start_django(folder)

    from paceline_server.accounts.models import Token, first_account

    return _login_link(folder) if link else Token.issue(first_account())


def _open_folder(data_dir: Path | None) -> DataFolder:
    folder = DataFolder.find(data_dir)
    try:
        folder.create()
    except OSError as error:
        raise CannotStart(f"Cannot keep data in {folder.root}: {error.strerror}. Pick another --data-dir.") from None
    return folder


def _alone_in(folder: DataFolder) -> contextlib.AbstractContextManager[object]:
    try:
        return FileLock(folder.root / "server.lock").acquire(blocking=False)
    except Timeout:
        raise CannotStart(
            f"Paceline is already running in {folder.root}. Stop it, or pick another --data-dir."
        ) from None


def _start_django(folder: DataFolder) -> None:
    """Point this process and its children at `folder`, and bring the database up to date."""
    folder.select()
    django.setup()
    services.migrate()


def _free_port(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise CannotStart(f"Cannot listen on {host}:{port}: {cause}. Pick another --port or --host.") from None


def _is_healthy(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(f"{url}/healthz", timeout=2).close()
    except OSError:
        return False
    return True


def _login_link(folder: DataFolder) -> str:
    from paceline_server.accounts.models import LoginLink, first_account

    url = folder.url.read_text() if folder.url.exists() else DEFAULT_URL
    return f"{url}/login/{LoginLink.issue(first_account())}"


def _submit_example() -> str:
    """Return the query that takes a login link to the example's page."""
    from paceline_server.accounts.models import first_account
    from paceline_server.dashboard.catalog import examples
    from paceline_server.experiments.submission import submit
    from paceline_server.experiments.uploads import Uploads

    try:
        experiment = submit(read_document(examples()[0].text), Uploads(), first_account())
    except SpecError as error:
        _warn(f"The example cannot run here: {error}")
        return ""
    return f"?next=/runs/{experiment.runs.get().pk}"


def _warn(message: str) -> None:
    typer.secho(message, fg="yellow", err=True)
