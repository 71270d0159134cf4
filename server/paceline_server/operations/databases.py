"""Copies the database as it was at one moment while others go on writing, and loads such a copy."""

import os
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connection

Dump = Callable[[Path], None]


class BackupError(Exception):
    """The message is for the user."""


class SQLite:
    name, file = "SQLite", "database.sqlite3"

    @contextmanager
    def snapshot(self) -> Iterator[Dump]:
        """Fix the moment, and give a function that writes the database as it was then."""
        with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM sqlite_master").fetchall()  # The first read fixes what is seen.
            yield lambda target: self._copy(reader, target)

    def load(self, source: Path) -> None:
        connection.close()
        with closing(sqlite3.connect(f"{source.absolute().as_uri()}?immutable=1", uri=True)) as reader:
            self._copy(reader, connection.settings_dict["NAME"])

    def _copy(self, reader: sqlite3.Connection, target: Path) -> None:
        try:
            with closing(sqlite3.connect(target)) as writer:
                reader.backup(writer)
        except sqlite3.Error as error:
            raise BackupError(f"Cannot copy the database: {error}.") from None


class Postgres:
    name, file = "Postgres", "database.pgdump"

    @contextmanager
    def snapshot(self) -> Iterator[Dump]:
        """Fix the moment, and give a function that writes the database as it was then."""
        with closing(connection.copy()) as reader, reader.cursor() as cursor:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("SELECT pg_export_snapshot()")
            (moment,) = cursor.fetchone()
            try:
                yield lambda target: self._run("pg_dump", "--format=custom", f"--snapshot={moment}", f"--file={target}")
            finally:
                cursor.execute("ROLLBACK")

    def load(self, source: Path) -> None:
        self._run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(source.absolute()))

    def _run(self, program: str, *options: str) -> None:
        from psycopg.conninfo import make_conninfo

        given = connection.get_connection_params()
        # By the environment, because everybody can read a command line.
        secret = {"PGPASSWORD": given.pop("password")} if "password" in given else {}
        database = make_conninfo(**{key: str(value) for key, value in given.items() if isinstance(value, str | int)})
        command = [program, "--no-password", f"--dbname={database}", *options]
        try:
            done = subprocess.run(command, env=os.environ | secret, capture_output=True, text=True)
        except FileNotFoundError:
            raise BackupError(f"{program} is not on PATH. On Debian: apt install postgresql-client") from None
        if done.returncode:
            raise BackupError(done.stderr.strip())


ENGINES: dict[str, SQLite | Postgres] = {"sqlite": SQLite(), "postgresql": Postgres()}
