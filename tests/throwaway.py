"""A Postgres and a Redis of the tests' own: on loopback, with passwords, and gone afterwards."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.served import eventually

# Debian keeps the server's programs off PATH.
POSTGRES_PATH = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])


def program(name, path=None):
    """Return where a program is. Without it a test is skipped, except in CI."""
    if found := shutil.which(name, path=path):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, is_ready, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or is_ready())
            assert process.poll() is None, f"{command[0]} ended with status {process.returncode}"
            yield
        finally:
            process.send_signal(signal.SIGINT)  # Then neither waits for its clients.


@contextmanager
def postgres():
    """Give a function that makes an empty database and returns its URL."""
    initdb, server, psql = (program(name, POSTGRES_PATH) for name in ("initdb", "postgres", "psql"))
    port, password = free_port(), secrets.token_hex(8)
    address = f"postgres://paceline:{password}@127.0.0.1:{port}"

    def execute(statement):
        return subprocess.run([psql, f"{address}/postgres", "-c", statement], capture_output=True).returncode == 0

    def new_database():
        name = f"db_{secrets.token_hex(4)}"
        assert execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"

    with tempfile.TemporaryDirectory(prefix="paceline-postgres-", dir="/tmp") as folder:
        options = {"cwd": folder}
        if os.getuid() == 0:  # Postgres refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        setup = ["--username=paceline", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        subprocess.run([initdb, *setup, "--locale=C.UTF-8", "data"], check=True, stdout=subprocess.DEVNULL, **options)
        command = [server, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with running(command, lambda: execute("SELECT 1"), **options):
            yield new_database


@contextmanager
def redis():
    """Give its URL."""
    port, password = free_port(), secrets.token_hex(8)
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running([*command, "--requirepass", password], listens):
        yield f"redis://:{password}@127.0.0.1:{port}/0"
