import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from django.db import connection

from benchmarks.served import PACELINE
from paceline_server.data_folder import DataFolder
from paceline_server.experiments.models import Run
from paceline_server.operations import backup
from paceline_server.operations.databases import BackupError, SQLite

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="test_production.py backs up Postgres"),
]


@pytest.fixture(autouse=True)
def folder(settings, tmp_path):
    settings.DATA_FOLDER = DataFolder(tmp_path / "data")
    settings.DATA_FOLDER.create()
    return settings.DATA_FOLDER


def write(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def recorded(database):
    with closing(sqlite3.connect(database)) as reader:
        return reader.execute("SELECT checkpoint ->> 'name' FROM experiments_run").fetchall()


def paceline(*arguments):
    return subprocess.run([PACELINE, *map(str, arguments)], capture_output=True, text=True)


def test_the_recorded_checkpoint_is_saved_though_the_run_replaces_it_meanwhile(run, folder, tmp_path, monkeypatch):
    run.change({}, checkpoint={"name": "1"})
    write(run.folder / "checkpoints/1/buffer", "first")
    write(run.folder / "checkpoints/2.partial/buffer")
    link = backup._link

    def link_as_the_run_goes_on(source, target):
        if source == folder.runs:  # The lock is released, and nothing has been copied yet.
            write(run.folder / "checkpoints/2/buffer", "second")
            run.change({}, checkpoint={"name": "2"})
            shutil.rmtree(run.folder / "checkpoints/1")
        link(source, target)

    monkeypatch.setattr(backup, "_link", link_as_the_run_goes_on)
    backup.back_up(tmp_path / "backup")
    assert Run.objects.get().checkpoint == {"name": "2"}
    assert recorded(tmp_path / "backup" / SQLite.file) == [("1",)]
    assert files(tmp_path / "backup/runs") == {f"{run.pk}/checkpoints/1/buffer": "first"}
    assert [path.name for path in folder.runs.iterdir()] == [str(run.pk)]


def test_a_restore_brings_back_rows_files_and_links_and_overwrites_nothing(run, folder, tmp_path):
    run.change({}, checkpoint={"name": "1"}, status="succeeded")
    write(run.folder / "checkpoints/1/model/weights", "trained")
    write(run.experiment.dataset_folder / "prompts.jsonl", "{}")
    (run.folder / "model").symlink_to("checkpoints/1/model")
    saved, new = tmp_path / "my backups?" / "monday", DataFolder(tmp_path / "new")
    backup.back_up(saved)
    assert saved.stat().st_mode & 0o077 == 0

    assert paceline("restore", saved, "--data-dir", new.root).returncode == 0
    assert recorded(new.database) == [("1",)]
    assert (files(new.runs), files(new.datasets)) == (files(folder.runs), files(folder.datasets))
    assert (new.runs / str(run.pk) / "model/weights").resolve().is_relative_to(new.root)
    again = paceline("restore", saved, "--data-dir", new.root)
    assert again.returncode == 2 and "overwrites nothing" in again.stderr
    assert files(new.runs) == files(folder.runs)


def test_a_backup_that_fails_leaves_nothing(run, folder, tmp_path, monkeypatch):
    def full_disk():
        raise OSError(28, "No space left on device")

    write(run.folder / "run.json")
    monkeypatch.setattr(os, "sync", full_disk)
    with pytest.raises(OSError, match="No space"):
        backup.back_up(tmp_path / "out/backup")
    assert not list((tmp_path / "out").iterdir()) and len(list(folder.runs.iterdir())) == 1


def test_wrong_folders_are_refused(folder, tmp_path):
    for target, complaint in ((tmp_path, "exists"), (folder.runs / "backup", "among the files")):
        with pytest.raises(BackupError, match=complaint):
            backup.back_up(target)
    with pytest.raises(BackupError, match="is not a folder that"):
        backup.restore(tmp_path)
    for name in ("database.pgdump", "runs/x", "datasets/x"):
        write(tmp_path / "other" / name)
    with pytest.raises(BackupError, match="is of Postgres"):
        backup.restore(tmp_path / "other")
