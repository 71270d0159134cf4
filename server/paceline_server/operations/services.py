"""Runs one process of the server by itself, where something other than `paceline up` supervises."""

import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from paceline_server.operations import health, processes
from paceline_server.subprocesses import PYTHON


def run(name: str, host: str, port: int) -> None:
    """Migrate and return, or become the named process, so that signals reach it directly."""
    folder = settings.DATA_FOLDER
    if name == "migrate":
        migrate()
        return
    if name == "web":
        folder.url.write_text(settings.PUBLIC_URL or health.local_url(host, port))  # For login links.
    arguments = {
        "web": processes.web_arguments(host, port),
        "worker": processes.worker_arguments(),
        "reconciler": processes.reconciler_arguments(),
        "ray": processes.ray_arguments(folder),
    }[name]
    os.chdir(folder.logs)
    os.execv(PYTHON[0], [*PYTHON, *arguments])


def migrate() -> None:
    """Bring the database up to date, and see that it has an admin."""
    django.setup()

    from paceline_server.accounts.models import first_account

    with FileLock(settings.DATA_FOLDER.root / "migrate.lock"):
        call_command("migrate", verbosity=0, skip_checks=True)
        call_command("clearsessions", skip_checks=True)
        first_account()


def is_healthy(name: str, host: str, port: int) -> bool:
    if name == "web":
        return health.web_answers(host, port)
    if name == "ray":
        return health.ray_is_ready(settings.DATA_FOLDER)
    django.setup()
    if name == "migrate":
        executor = MigrationExecutor(connection)
        return not executor.migration_plan(executor.loader.graph.leaf_nodes())
    return health.worker_answers() if name == "worker" else health.reconciler_ticks()
