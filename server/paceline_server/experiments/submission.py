"""From a spec to queued runs. Nothing is stored unless every run of it could start."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from paceline.spec import AnySpec, Problem, SpecError, parse_spec
from paceline.spec.fields import suggest
from paceline_server.dispatch_modes.models import DispatchProfile, Snapshot
from paceline_server.experiments.models import Cluster, CodeFile, Experiment, Run
from paceline_server.experiments.permissions import check_harmless
from paceline_server.experiments.uploads import Uploads, write_files


def submit(document: dict[str, Any], uploads: Uploads, owner: User) -> Experiment:
    """Queue a run for each seed at each point of the sweep, or raise `SpecError`."""
    spec = parse_spec(document)
    specs = spec.runs()
    if not owner.has_perm("experiments.run_code"):
        check_harmless(specs, uploads)
    uploads.check(specs)
    snapshots = DispatchProfile.snapshots()
    runs = [_new_run(one, snapshots) for one in specs]
    cluster = Cluster.objects.first()
    for run, plan in zip(runs, _plan(runs, uploads), strict=True):
        _reserve(run, plan, cluster)
    with transaction.atomic():
        experiment = Experiment.objects.create(owner=owner, name=spec.name, spec=spec.document())
        CodeFile.objects.bulk_create(
            CodeFile(experiment=experiment, name=name, content=content) for name, content in uploads.code.items()
        )
        write_files(uploads.datasets, experiment.dataset_folder)
        for run in runs:
            run.experiment = experiment
        Run.objects.bulk_create(runs)
    return experiment


def _new_run(spec: AnySpec, snapshots: dict[str, Snapshot]) -> Run:
    """Return a run whose spec has recipes in place of a profile's name, so that no later edit can reach it."""
    if not isinstance(spec.dispatch, str):
        return Run(name=spec.name, subject=spec.subject, spec=spec.document())
    if spec.dispatch not in snapshots:
        raise SpecError.at("dispatch", f"unknown profile {spec.dispatch[:100]!r}. {suggest(spec.dispatch, snapshots)}")
    profile, recipes = snapshots[spec.dispatch]
    document = spec.document() | {"dispatch": recipes.model_dump()}
    return Run(name=spec.name, subject=spec.subject, spec=document, dispatch_profile=profile)


def _reserve(run: Run, plan: dict[str, Any], cluster: Cluster | None) -> None:
    """Set what the run will hold, or raise `SpecError` if it could never fit."""
    learns_itself = run.spec["workers"]["learners"] == 1
    at_hand = (cluster.own_gpus if learns_itself else cluster.gpus) if cluster else 0
    run.cpus, run.threads = plan["cpus"], plan["threads"]
    run.gpus = plan["wanted_gpus"] if plan["wanted_gpus"] <= at_hand else plan["gpus"]
    run.own_gpus = run.gpus if learns_itself else 0
    if cluster and (lack := cluster.shortfall(run)):
        raise SpecError.at(lack.path, f"the run {lack.message}.")


def _plan(runs: list[Run], uploads: Uploads) -> list[dict[str, Any]]:
    """Check the runs against their real envs or data, in another process: that may hang, crash or run users' code."""
    key, task = ("env", "build") if "env" in runs[0].spec else ("dataset", "check against the model and rewards")
    # Files and not pipes, which an env's child could hold open after the check has ended.
    with (
        tempfile.TemporaryDirectory(prefix="paceline-check-") as folder,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        write_files(uploads.code | uploads.datasets, Path(folder))
        command = [sys.executable, "-P", "-m", "paceline.plan"]
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, process_group=0
        ) as check:
            try:
                check.communicate(json.dumps([run.spec for run in runs]).encode(), settings.SPEC_CHECK_SECONDS)
            except subprocess.TimeoutExpired:
                raise SpecError.at(key, f"took more than {settings.SPEC_CHECK_SECONDS:g} s to {task}.") from None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(check.pid, signal.SIGKILL)
        stdout.seek(0)
        stderr.seek(0)
        try:
            verdict = json.load(stdout)
        except ValueError:
            last_words = stderr.read()[-2000:].decode(errors="replace")
            message = f"building it ended the process with status {check.returncode}.\n{last_words}"
            raise SpecError.at(key, message.strip()) from None
    if "problems" in verdict:
        raise SpecError(*(Problem(**problem) for problem in verdict["problems"]))
    return verdict["plans"]
