"""Checks runs against their real envs or data, and works out what each will hold."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

from paceline.spec import Problem, SpecError
from paceline_server.experiments.models import Cluster, Run
from paceline_server.experiments.uploads import Uploads, write_files
from paceline_server.subprocesses import run_module


class Needs(NamedTuple):
    """What `python -m paceline.plan` says of a spec. Each memory is the whole run's, then its own actor's."""

    threads: int
    cpus: float
    gpus: float
    wanted_gpus: float
    memory: tuple[int, int]
    memory_with_gpus: tuple[int, int]
    subject: str


def plan(documents: list[dict[str, Any]], uploads: Uploads) -> list[Needs]:
    """Check the specs in another process, because that may hang, crash or run users' code."""
    key, task = ("env", "build") if "env" in documents[0] else ("dataset", "check against the model and rewards")
    with tempfile.TemporaryDirectory(prefix="paceline-check-") as folder:
        write_files(uploads.code | uploads.datasets, Path(folder))
        try:
            check = run_module(["paceline.plan"], folder, settings.SPEC_CHECK_SECONDS, json.dumps(documents).encode())
        except subprocess.TimeoutExpired:
            raise SpecError.at(key, f"took more than {settings.SPEC_CHECK_SECONDS:g} s to {task}.") from None
    try:
        verdict = json.loads(check.stdout)
    except ValueError:
        message = f"building it ended the process with status {check.status}.\n{check.last_words}"
        raise SpecError.at(key, message.strip()) from None
    if "problems" in verdict:
        raise SpecError(*(Problem(**problem) for problem in verdict["problems"]))
    return [Needs(**needs) for needs in verdict["plans"]]


def reserve(run: Run, needs: Needs, cluster: Cluster | None) -> None:
    """Set what the run will hold, or raise `SpecError` if it could never fit."""
    learns_itself = run.spec["workers"]["learners"] == 1
    at_hand = (cluster.own_gpus if learns_itself else cluster.gpus) if cluster else 0
    run.cpus, run.threads = needs.cpus, needs.threads
    run.gpus = needs.wanted_gpus if needs.wanted_gpus <= at_hand else needs.gpus
    run.own_gpus = run.gpus if learns_itself else 0
    run.memory, run.own_memory = needs.memory_with_gpus if run.gpus else needs.memory
    check_fits(run, cluster)


def check_fits(run: Run, cluster: Cluster | None) -> None:
    if cluster and (lack := cluster.shortfall(run)):
        raise SpecError.at(lack.path, f"the run {lack.message}.")
