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
from paceline_server.experiments.models import Cluster, CodeFile, Experiment, Run

FILE_NAME = re.compile(r"\w[\w.-]{0,99}\.py", re.ASCII)


class CodeNotAllowed(SpecError):
    """The spec would import something, and this account may not have that done."""


def submit(document: dict[str, Any], code: dict[str, bytes], owner: User) -> Experiment:
    """Queue a run for each seed at each point of the sweep, or raise `SpecError`. `code` holds the uploaded files."""
    spec = parse_spec(document)
    if (code or spec.runs_user_code) and not owner.has_perm("experiments.run_code"):
        raise CodeNotAllowed.at(
            "code" if code or spec.code else "env",
            "code files, module: ids and wrappers run your own code on the server. Ask an admin for that permission.",
        )
    runs = spec.runs()
    _check_uploads(runs, code)
    plans = _plan(runs, code)
    _check_fit(plans)
    with transaction.atomic():
        experiment = Experiment.objects.create(owner=owner, name=spec.name, spec=spec.document())
        CodeFile.objects.bulk_create(CodeFile(experiment=experiment, name=name, content=code[name]) for name in code)
        Run.objects.bulk_create(
            Run(experiment=experiment, name=run.name, spec=run.document(), **_needs(plan))
            for run, plan in zip(runs, plans, strict=True)
        )
    return experiment


def _needs(plan: dict[str, Any]) -> dict[str, Any]:
    return {name: plan[name] for name in ("cpus", "gpus", "threads")}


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


def _check_fit(plans: list[dict[str, Any]]) -> None:
    if cluster := Cluster.objects.first():
        for plan in plans:
            if lack := cluster.shortfall(plan["cpus"], plan["gpus"]):
                field = "device" if plan["gpus"] > cluster.gpus else "workers"
                field = "threads" if plan["threads"] > cluster.cpus else field
                raise SpecError.at(field, f"the run {lack}.")


def _plan(runs: list[Spec], code: dict[str, bytes]) -> list[dict[str, Any]]:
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
                check.communicate(json.dumps([run.document() for run in runs]).encode(), settings.SPEC_CHECK_SECONDS)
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
