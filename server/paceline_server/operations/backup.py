"""Backs up the database and the files that it names, while runs go on, and restores them.

A trainer deletes a checkpoint only once the database has recorded a newer one. So while the rows of the active runs are
locked, each recorded checkpoint stays whole. That takes just long enough to fix the database's moment and to hard-link
those checkpoints. The slow copying then reads the links, whose files nobody can take away.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from paceline_server.experiments.models import ACTIVE, Run
from paceline_server.operations.databases import ENGINES, BackupError

FOLDERS = ("runs", "datasets")


def back_up(target: Path) -> None:
    """Write a backup to the new folder `target`, which appears whole or not at all."""
    root, engine = settings.DATA_FOLDER.root, ENGINES[connection.vendor]
    if target.exists():
        raise BackupError(f"{target} exists. Name a new folder.")
    if any(target.resolve().is_relative_to(root / name) for name in FOLDERS):
        raise BackupError(f"{target} is among the files to back up. Name a folder elsewhere.")
    if Run._meta.db_table not in connection.introspection.table_names():
        raise BackupError(f"No server has kept its data in {root}. Pass --data-dir, or set PACELINE_DATABASE_URL.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        partial = stack.enter_context(_scratch(target.parent, f"{target.name}.partial-"))
        # Inside each folder, since a link cannot leave its file system.
        links = {name: stack.enter_context(_scratch(root / name, ".backup-")) for name in FOLDERS}
        with transaction.atomic():
            active = list(Run.objects.filter(status__in=ACTIVE).select_for_update().only("pk"))
            dump = stack.enter_context(engine.snapshot())
            for run in active:
                _link(run.folder / "checkpoints", links["runs"] / run.folder.name / "checkpoints")
        for name in FOLDERS:
            _link(root / name, links[name])
        dump(partial / engine.file)
        for name in FOLDERS:
            shutil.copytree(links[name], partial / name, symlinks=True)
        os.sync()
        partial.rename(target)


def restore(source: Path) -> None:
    """Load a backup into a server that has no data. Runs that were training go on when it starts."""
    root, engine = settings.DATA_FOLDER.root, ENGINES[connection.vendor]
    made_on = next((one for one in ENGINES.values() if (source / one.file).is_file()), None)
    if made_on is None or not all((source / name).is_dir() for name in FOLDERS):
        raise BackupError(f"{source} is not a folder that `paceline backup` wrote.")
    if made_on is not engine:
        raise BackupError(f"This backup is of {made_on.name}, but PACELINE_DATABASE_URL selects {engine.name}.")
    if connection.introspection.table_names() or any(any((root / name).iterdir()) for name in FOLDERS):
        raise BackupError(f"A restore overwrites nothing: it needs an empty database, and no runs in {root}.")
    try:
        for name in FOLDERS:
            shutil.copytree(source / name, root / name, symlinks=True, dirs_exist_ok=True)
        engine.load(source / engine.file)
    except BaseException:
        for name in FOLDERS:  # They were empty, and a second try needs them so.
            shutil.rmtree(root / name, ignore_errors=True)
        raise
    for name in FOLDERS:
        (root / name).chmod(0o700)


@contextlib.contextmanager
def _scratch(parent: Path, prefix: str) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _link(source: Path, target: Path) -> None:
    """Hard-link a tree in which files come and go. Checkpoints that were linked before are left as they were then."""
    if source.name == "checkpoints" and target.exists():
        return
    target.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileNotFoundError), os.scandir(source) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name.endswith(".partial"):
                continue
            with contextlib.suppress(FileNotFoundError):
                if entry.is_dir(follow_symlinks=False):
                    _link(Path(entry), target / entry.name)
                elif entry.is_symlink() or entry.is_file():
                    os.link(entry, target / entry.name, follow_symlinks=False)
    if not source.exists():  # It was being deleted, so the links may be only a part of it.
        shutil.rmtree(target)
