"""A submission, and the files that came with it."""

import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models, transaction

if TYPE_CHECKING:
    from paceline_server.experiments.models.runs import Run


class Conflict(Exception):
    """What was asked cannot be done in the present state. The message is for the user."""


def remove_on_commit(folder: Path) -> None:
    transaction.on_commit(partial(shutil.rmtree, folder, ignore_errors=True))


class Experiment(models.Model):
    """One submission. It has a run for each seed at each point of its sweep."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT)
    name = models.CharField(max_length=200)
    spec = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    digest = models.CharField(max_length=64, blank=True, help_text="Of the spec and files that came with the key.")

    runs: models.Manager["Run"]
    code_files: models.Manager["CodeFile"]

    class Meta:
        permissions = [("run_code", "Can run their own code on the server")]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "idempotency_key"], condition=~models.Q(idempotency_key=""), name="one_use_of_a_key"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def dataset_folder(self) -> Path:
        """Where its uploaded datasets lie, once for all its runs."""
        return settings.DATA_FOLDER.datasets / str(self.pk)

    def code(self) -> dict[str, bytes]:
        return {file.name: bytes(file.content) for file in self.code_files.all()}

    @transaction.atomic
    def remove(self, only: "Run | None" = None) -> None:
        """Delete its runs, or `only` one, with their files. The last run takes the experiment and its datasets along.

        Raise `Conflict`, and delete nothing, if one of them is running.
        """
        # Locked, so that of two who delete its last two runs, one sees that none is left. Its key is not locked,
        # because Postgres checks that while it holds a run's lock, and the two would wait for each other.
        if not Experiment.objects.select_for_update(no_key=True).filter(pk=self.pk).first():
            return
        for run in (self.runs.filter(pk=only.pk) if only else self.runs.all()).select_for_update(no_key=True):
            if run.is_running:
                raise Conflict(f"Run {run.pk} is running. Pause or cancel it first.")
            remove_on_commit(run.folder)
            run.delete()
        if not self.runs.exists():
            remove_on_commit(self.dataset_folder)
            self.delete()


class CodeFile(models.Model):
    experiment = models.ForeignKey(Experiment, on_delete=models.CASCADE, related_name="code_files")
    name = models.CharField(max_length=255)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.name
