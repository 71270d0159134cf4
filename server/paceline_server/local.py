"""A whole server on this machine, as `paceline up` runs it. Models are imported only once the folder is known."""

import contextlib
import os
import socket
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import django
import typer
from django.core.management import call_command
from filelock import FileLock, Timeout

from paceline.spec import SpecError, read_document
from paceline_server.data_folder import DATA_DIR_VARIABLE, DataFolder
from paceline_server.supervisor import KeepsCrashing, Supervisor

DEFAULT_URL = "http://127.0.0.1:8000"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class CannotStart(Exception):
    pass


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (CannotStart, KeepsCrashing) as error:
        typer.secho(str(error), fg="red", err=True)
        raise typer.Exit(2 if isinstance(error, CannotStart) else 1) from None


def serve(host: str, port: int, data_dir: Path | None, example: bool) -> None:
    folder = _open_folder(data_dir)
    with _alone_in(folder):
        port = _free_port(host, port)
        url = f"http://{_name_in_url(host)}:{port}"
        if host not in LOOPBACK:
            # Other machines know this one by names that we cannot guess, and its data needs a login anyway.
            names = os.environ.get("PACELINE_ALLOWED_HOSTS", "*")
            os.environ["PACELINE_ALLOWED_HOSTS"] = f"{names},{_name_in_url(host)}"
        _start_django(folder)
        folder.url.write_text(url)

        from paceline_server.experiments.models import Cluster, Experiment

        Cluster.objects.all().delete()  # /healthz waits for the new reconciler.
        typer.echo(f"Starting Paceline in {folder.root}")
        with Supervisor(folder, host, port, announce=_warn) as supervisor:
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
    os.environ |= {DATA_DIR_VARIABLE: str(folder.root), "DJANGO_SETTINGS_MODULE": "paceline_server.settings"}
    django.setup()

    from paceline_server.accounts.models import first_account

    with FileLock(folder.root / "migrate.lock"):
        call_command("migrate", verbosity=0, skip_checks=True)
        first_account()


def _free_port(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise CannotStart(f"Cannot listen on {host}:{port}: {cause}. Pick another --port or --host.") from None


def _name_in_url(host: str) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]" if ":" in host else host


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
