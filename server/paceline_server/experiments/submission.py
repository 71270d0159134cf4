"""From a spec to queued runs. Nothing is stored unless every run of it could start."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from paceline.spec import AnySpec, SpecError, parse_spec
from paceline.spec.fields import suggest
from paceline_server.accounts.roles import may_run_code
from paceline_server.dispatch_modes.models import DispatchProfile, Snapshot
from paceline_server.experiments.models import Cluster, CodeFile, Conflict, Experiment, Run
from paceline_server.experiments.permissions import check_harmless
from paceline_server.experiments.planning import Needs, plan, reserve
from paceline_server.experiments.uploads import Uploads, write_files


def submit(document: dict[str, Any], uploads: Uploads, owner: User, key: str = "", priority: int = 0) -> Experiment:
    """Queue a run for each seed at each point of the sweep, or raise `SpecError`.

    If `owner` has used `key` before, return that experiment instead, or raise `Conflict` if it was another submission.
    """
    spec = parse_spec(document)
    digest = _digest(spec, uploads, priority) if key else ""
    if earlier := _earlier(owner, key, digest):
        return earlier
    runs = new_runs(spec, uploads, owner, priority)
    reserve_all(runs, plan([run.spec for run in runs], uploads))
    try:
        return store(Experiment(owner=owner, idempotency_key=key, digest=digest), spec, runs, uploads)
    except IntegrityError:
        if earlier := _earlier(owner, key, digest):  # It was stored while this copy was being checked.
            return earlier
        raise


def check_allowed(specs: list[AnySpec], uploads: Uploads, user: User) -> None:
    if not may_run_code(user):
        check_harmless(specs, uploads)
    uploads.check(specs)


def new_runs(spec: AnySpec, uploads: Uploads, owner: User, priority: int) -> list[Run]:
    """Return the spec's runs, unsaved, if `owner` may have them run."""
    specs, snapshots = spec.runs(), DispatchProfile.snapshots()
    check_allowed(specs, uploads, owner)
    rungs = spec.search.rungs(spec.stop, [one.point for one in specs])
    return [_new_run(one, snapshots, priority=priority, hold_at=next(iter(rungs), None)) for one in specs]


def reserve_all(runs: list[Run], needs: list[Needs]) -> None:
    cluster = Cluster.objects.first()
    for run, its_needs in zip(runs, needs, strict=True):
        reserve(run, its_needs, cluster)


@transaction.atomic
def store(experiment: Experiment, spec: AnySpec, runs: list[Run], uploads: Uploads) -> Experiment:
    experiment.name, experiment.spec = spec.name, spec.document()
    experiment.save()
    CodeFile.objects.bulk_create(
        CodeFile(experiment=experiment, name=name, content=content) for name, content in uploads.code.items()
    )
    with writing_files(experiment):
        write_files(uploads.datasets, experiment.dataset_folder)
    for run in runs:
        run.experiment = experiment
    Run.objects.bulk_create(runs)
    return experiment


@contextmanager
def writing_files(experiment: Experiment) -> Iterator[None]:
    """Leave no file of a new experiment if one cannot be written. SQLite gives its ids to the next experiment."""
    try:
        yield
    except OSError as error:
        for folder in (experiment.dataset_folder, *(run.folder for run in experiment.runs.all())):
            shutil.rmtree(folder, ignore_errors=True)
        raise Conflict(f"The server could not write the experiment's files: {error.strerror or error}.") from None


def _new_run(spec: AnySpec, snapshots: dict[str, Snapshot], **fields: Any) -> Run:
    """Return a run whose spec has recipes in place of a profile's name, so that no later edit can reach it."""
    facts = {name: getattr(spec, name) for name in ("name", "algorithm", "subject", "point", "score_metric")}
    run = Run(spec=spec.document(), **facts, **fields)
    if isinstance(name := spec.dispatch, str):
        if name not in snapshots:
            raise SpecError.at("dispatch", f"unknown profile {name[:100]!r}. {suggest(name, snapshots)}")
        run.dispatch_profile, recipes = snapshots[name]
        run.spec["dispatch"] = recipes.model_dump()
    return run


def _digest(spec: AnySpec, uploads: Uploads, priority: int) -> str:
    files = {name: hashlib.sha256(content).hexdigest() for name, content in (uploads.code | uploads.datasets).items()}
    return hashlib.sha256(json.dumps([spec.document(), files, priority], sort_keys=True).encode()).hexdigest()


def _earlier(owner: User, key: str, digest: str) -> Experiment | None:
    earlier = Experiment.objects.filter(owner=owner, idempotency_key=key).first() if key else None
    if earlier and earlier.digest != digest:
        raise Conflict(f"This idempotency key was used for experiment {earlier.pk}, with another spec or other files.")
    return earlier
