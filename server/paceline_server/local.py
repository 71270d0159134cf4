"""A whole server on this machine, as `paceline up` runs it. Models are imported only once the folder is known."""

import contextlib
import os
import socket
import urllib.parse

import typer
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock, Timeout

from paceline.spec import SpecError, read_document
from paceline_server.data_folder import DataFolder
from paceline_server.operations import services
from paceline_server.operations.health import ask_healthz, local_url
from paceline_server.supervisor import Supervisor

DEFAULT_URL = "http://127.0.0.1:8000"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class CannotStart(ImproperlyConfigured):
    """The message is for the user."""


def serve(host: str, port: int, example: bool) -> None:
    folder = _open_folder()
    with _alone_in(folder):
        port = _free_port(host, port)
        url = local_url(host, port)
        if host not in LOOPBACK:
            # Other machines know this one by names that we cannot guess, and its data needs a login anyway.
            names = os.environ.get("PACELINE_ALLOWED_HOSTS", "*")
            os.environ["PACELINE_ALLOWED_HOSTS"] = f"{names},{urllib.parse.urlsplit(url).netloc.rpartition(':')[0]}"
        services.migrate()
        folder.url.write_text(settings.PUBLIC_URL or url)

        from paceline_server.discovery import published
        from paceline_server.experiments.models import Cluster, Experiment

        Cluster.objects.all().delete()  # /healthz waits for the new reconciler.
        typer.echo(f"Starting Paceline in {folder.root}")
        with published(url), Supervisor(folder, host, port, announce=_warn) as supervisor:
            if supervisor.supervise(until=lambda: Cluster.is_up() and ask_healthz(host, port) == 200):
                landing = _submit_example() if example and not Experiment.objects.exists() else ""
                typer.echo(f"\nPaceline is ready at {url}\nSign in with this link, which works once:\n")
                typer.secho(f"    {_login_link(folder)}{landing}\n", bold=True)
                supervisor.supervise()
            with contextlib.suppress(OSError):  # The terminal may be gone.
                typer.echo("Stopping once every run has a checkpoint. Press Ctrl-C again to stop now.")


def new_credential(link: bool) -> str:
    folder = _open_folder()
    if not folder.url.exists():
        _warn(f"No server has run in {folder.root} yet. If yours keeps its data elsewhere, pass --data-dir.")
    services.migrate()

    from paceline_server.accounts.models import Token, first_account

    return _login_link(folder) if link else Token.issue(first_account())


def _open_folder() -> DataFolder:
    folder = DataFolder.find()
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


def _free_port(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise CannotStart(f"Cannot listen on {host}:{port}: {cause}. Pick another --port or --host.") from None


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
