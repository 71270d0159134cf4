"""From a spec to queued runs. Nothing is stored unless every run of it could start."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from paceline.spec import Problem, Spec, SpecError, parse_spec
from paceline.spec.fields import suggest
from paceline_server.dispatch_modes.models import DispatchProfile, Snapshot
from paceline_server.experiments.models import Cluster, CodeFile, Experiment, Run

FILE_NAME = re.compile(r"\w[\w.-]{0,99}\.py", re.ASCII)
PATH_MARK = re.compile(r"[./\\:~]")


class CodeNotAllowed(SpecError):
    """The spec would import something or read a file, and this account may not have that done."""


def submit(document: dict[str, Any], code: dict[str, bytes], owner: User) -> Experiment:
    """Queue a run for each seed at each point of the sweep, or raise `SpecError`. `code` holds the uploaded files."""
    spec = parse_spec(document)
    specs = spec.runs()
    if not owner.has_perm("experiments.run_code"):
        _check_harmless(spec, specs, code)
    _check_uploads(specs, code)
    snapshots = DispatchProfile.snapshots()
    runs = [_new_run(one, snapshots) for one in specs]
    cluster = Cluster.objects.first()
    for run, plan in zip(runs, _plan(runs, code), strict=True):
        _reserve(run, plan, cluster)
    with transaction.atomic():
        experiment = Experiment.objects.create(owner=owner, name=spec.name, spec=spec.document())
        CodeFile.objects.bulk_create(CodeFile(experiment=experiment, name=name, content=code[name]) for name in code)
        for run in runs:
            run.experiment = experiment
        Run.objects.bulk_create(runs)
    return experiment


def _check_harmless(spec: Spec, runs: list[Spec], code: dict[str, bytes]) -> None:
    if code or spec.runs_user_code:
        raise CodeNotAllowed.at(
            "code" if code or spec.code else "env",
            "code files, module: ids and wrappers run your own code on the server. Ask an admin for that permission.",
        )
    for name, value in (item for run in runs for item in run.env.kwargs.items()):
        if _may_name_a_file(value):
            raise CodeNotAllowed.at(
                f"env.kwargs.{name}",
                "text with a dot, slash, colon or tilde may name a file on the server. "
                "Ask an admin for the permission to run your own code.",
            )


def _may_name_a_file(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_may_name_a_file, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(_may_name_a_file, value))
    return isinstance(value, str) and bool(PATH_MARK.search(value))


def _new_run(spec: Spec, snapshots: dict[str, Snapshot]) -> Run:
    """Return a run whose spec has recipes in place of a profile's name, so that no later edit can reach it."""
    if not isinstance(spec.dispatch, str):
        return Run(name=spec.name, spec=spec.document())
    if spec.dispatch not in snapshots:
        raise SpecError.at("dispatch", f"unknown profile {spec.dispatch[:100]!r}. {suggest(spec.dispatch, snapshots)}")
    profile, recipes = snapshots[spec.dispatch]
    return Run(name=spec.name, spec=spec.document() | {"dispatch": recipes.model_dump()}, dispatch_profile=profile)


def _reserve(run: Run, plan: dict[str, Any], cluster: Cluster | None) -> None:
    """Set what the run will hold, or raise `SpecError` if it could never fit."""
    learns_itself = run.spec["workers"]["learners"] == 1
    at_hand = (cluster.own_gpus if learns_itself else cluster.gpus) if cluster else 0
    run.cpus, run.threads = plan["cpus"], plan["threads"]
    run.gpus = plan["wanted_gpus"] if plan["wanted_gpus"] <= at_hand else plan["gpus"]
    run.own_gpus = run.gpus if learns_itself else 0
    if cluster and (lack := cluster.shortfall(run)):
        raise SpecError.at(lack.path, f"the run {lack.message}.")


def _check_uploads(runs: list[Spec], code: dict[str, bytes]) -> None:
    misnamed = [name for name in code if not FILE_NAME.fullmatch(name)]
    missing = sorted({str(path) for run in runs for path in run.code} - code.keys())
    problems = [Problem("code", f"{name!r} is not a plain Python file name, such as my_env.py.") for name in misnamed]
    problems += [
        Problem("code", f"{name} was not uploaded. Send each file with the spec, and list it by its name alone.")
        for name in missing
    ]
    if problems:
        raise SpecError(*problems)


def _plan(runs: list[Run], code: dict[str, bytes]) -> list[dict[str, Any]]:
    """Check the runs against their real envs, in another process: an env may hang, crash or be the user's own code."""
    # Files and not pipes, which an env's child could hold open after the check has ended.
    with (
        tempfile.TemporaryDirectory(prefix="paceline-check-") as folder,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        for name, content in code.items():
            Path(folder, name).write_bytes(content)
        command = [sys.executable, "-P", "-m", "paceline.plan"]
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, process_group=0
        ) as check:
            try:
                check.communicate(json.dumps([run.spec for run in runs]).encode(), settings.SPEC_CHECK_SECONDS)
            except subprocess.TimeoutExpired:
                raise SpecError.at("env", f"took more than {settings.SPEC_CHECK_SECONDS:g} s to build.") from None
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
            raise SpecError.at("env", message.strip()) from None
    if "problems" in verdict:
        raise SpecError(*(Problem(**problem) for problem in verdict["problems"]))
    return verdict["plans"]
