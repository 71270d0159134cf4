"""Two ways to go on from a checkpoint: as the same run, or as a fork with other settings."""

import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from paceline.spec import AnySpec, Problem, SpecError, Status, parse_spec
from paceline.spec.documents import with_values
from paceline.spec.forks import fork_problems
from paceline.storage.checkpoint_index import SavedCheckpoint, branch, list_checkpoints
from paceline_server.experiments import submission
from paceline_server.experiments.models import Cluster, Conflict, Experiment, Run, records
from paceline_server.experiments.planning import check_fits, plan
from paceline_server.experiments.uploads import Uploads

# The forks of one request are stored in one transaction, and on SQLite every other writer waits for that.
MAX_COPIED_REPORTS = 1_000_000


def resume(run: Run, user: User, stop: dict[str, Any] | None = None) -> None:
    """Queue a run that is paused or has ended. `stop` sets limits, and those that the run has met are dropped."""
    document = run.spec | {"stop": _limits_ahead(run, run.checkpoint)} if stop else run.spec
    spec = parse_spec(with_values(document, {f"stop.{key}": limit for key, limit in (stop or {}).items()}))
    uploads = Uploads.of(run.experiment)
    submission.check_allowed([spec], uploads, user)
    if not stop:
        run.resume()
        return
    _check_goes_further(spec, run, run.checkpoint)
    [needs] = plan([spec.document()], uploads)  # A buffer that fills for longer takes more memory.
    run.memory, run.own_memory = needs.memory_with_gpus if run.gpus else needs.memory
    check_fits(run, Cluster.objects.first())
    run.resume(spec=spec.document(), memory=run.memory, own_memory=run.own_memory)


def fork(parent: Run, user: User, checkpoint: str | None = None, changes: dict[str, Any] | None = None) -> Experiment:
    """Queue a new experiment that goes on from a checkpoint, by default the newest, with values set at dotted keys."""
    saved = _choose(parent, checkpoint)
    spec, uploads = _forked_spec(parent, saved, changes or {}), Uploads.of(parent.experiment)
    submission.check_allowed([parse_spec(parent.spec)], uploads, user)  # Its env is built too, to compare the two.
    runs = submission.new_runs(spec, uploads, user, parent.priority)
    if len(runs) > 1 and (copied := len(runs) * saved.seq) > MAX_COPIED_REPORTS:
        message = f"{len(runs)} forks would copy {copied:,} reports, and the limit is {MAX_COPIED_REPORTS:,}."
        raise SpecError.at("sweep" if spec.sweep else "seeds", f"{message} Ask for fewer at a time.")
    for one in spec.runs():
        if problems := fork_problems(parent.spec, one.document()):
            raise SpecError(*problems)
        _check_goes_further(one, parent, dict(saved))
    # Linked now, because a parent that is running may delete the checkpoint while the specs are checked.
    with tempfile.TemporaryDirectory(prefix=".fork-", dir=settings.DATA_FOLDER.runs) as scratch:
        kept = Path(scratch, "run")
        try:
            branch(parent.folder, saved, kept)
        except OSError as error:
            raise Conflict(f"Checkpoint {saved.name} could not be copied: {error.strerror or 'it is gone'}.") from None
        *needs, parents_needs = plan([*(run.spec for run in runs), parent.spec], uploads)
        if any(one.subject != parents_needs.subject for one in needs):
            raise SpecError(_other_subject(parent))
        submission.reserve_all(runs, needs)
        with transaction.atomic():
            parent.lock()
            for run in runs:
                _descend(run, parent, saved)
            experiment = submission.store(Experiment(owner=user), spec, runs, uploads)
            for run in runs:
                with submission.writing_files(experiment):
                    branch(kept, saved, run.folder)
                records.inherit(run, parent, saved.seq)
                run.rewind()
    return experiment


def _choose(parent: Run, name: str | None) -> SavedCheckpoint:
    # One that is on disk but not yet in the database could still be dropped, and its reports are not all stored.
    recorded = int(parent.checkpoint.get("name", 0))
    saved = {one.name: one for one in list_checkpoints(parent.folder) if int(one.name) <= recorded}
    if not saved:
        raise Conflict("This run has no checkpoint to fork from.")
    if name and name not in saved:
        raise SpecError.at("checkpoint", f"this run has no checkpoint {name[:100]!r}. It has {', '.join(saved)}.")
    chosen = saved[name or max(saved, key=int)]
    if parent.algorithm == "grpo" and not chosen.has_buffer:
        raise SpecError.at("checkpoint", "only a language model's newest checkpoint keeps the optimiser.")
    return chosen


def _forked_spec(parent: Run, saved: SavedCheckpoint, changes: dict[str, Any]) -> AnySpec:
    document = parent.spec | {"name": f"{parent.name[:195]} fork"}
    if parent.status == Status.SUCCEEDED and saved.name == parent.checkpoint["name"]:
        # Its stop has been met. Unless the changes give another, the fork trains for as long again.
        again = (
            {"iterations": 2 * saved.iteration} if parent.algorithm == "grpo" else {"env_steps": 2 * saved.env_steps}
        )
        gives_another = any(key.partition(".")[0] == "stop" for key in changes)
        document["stop"] = _limits_ahead(parent, dict(saved)) if gives_another else again
    if isinstance(algorithm := changes.get("algorithm"), str) and algorithm.lower() != parent.algorithm:
        # Said first: the parser would only list the params that the other algorithm lacks.
        raise SpecError(*fork_problems(parent.spec, {"algorithm": algorithm[:100]}))
    return parse_spec(with_values(document, changes))


def _limits_met(stop: dict[str, Any], run: Run, checkpoint: dict[str, Any]) -> dict[str, float]:
    """Return how far the run had come at the checkpoint, for each limit of `stop` that it had met."""
    last = next(iter(run.reports_after(checkpoint.get("seq", 0) - 1, 1)), {}) if checkpoint.get("seq") else {}
    reached = {
        "env_steps": checkpoint.get("env_steps"),
        "iterations": checkpoint.get("iteration"),
        "seconds": last.get("seconds"),
        "episode_return": last.get("metrics", {}).get("episode/return_mean"),
    }
    return {key: x for key, x in reached.items() if x is not None and stop.get(key) is not None and x >= stop[key]}


def _limits_ahead(run: Run, checkpoint: dict[str, Any]) -> dict[str, Any]:
    stop = run.spec["stop"]
    return stop | dict.fromkeys(_limits_met(stop, run, checkpoint))


def _check_goes_further(spec: AnySpec, run: Run, checkpoint: dict[str, Any]) -> None:
    stop = dict(spec.stop)
    if problems := [
        Problem(f"stop.{key}", f"is {stop[key]:,.10g}, and the checkpoint has already reached {reached:,.10g}.")
        for key, reached in _limits_met(stop, run, checkpoint).items()
    ]:
        raise SpecError(*problems)


def _other_subject(parent: Run) -> Problem:
    if parent.algorithm == "grpo":
        return Problem("evaluation", "would hold out other prompts than the parent did, which a fork cannot.")
    return Problem("env", f"has other observations or actions than {parent.subject}, which the saved weights are for.")


def _descend(run: Run, parent: Run, saved: SavedCheckpoint) -> None:
    """Make a new run look like its parent did at the checkpoint."""
    run.parent, run.worker_totals = parent, parent.worker_totals
    run.checkpoint = saved.model_dump(exclude={"bytes", "has_buffer"})
    run.notices = [f"Forked from run {parent.pk} at step {saved.env_steps:,}. The reports up to there are that run's."]
    if run.spec["dispatch"] == parent.spec["dispatch"]:
        run.dispatch_profile = parent.dispatch_profile
