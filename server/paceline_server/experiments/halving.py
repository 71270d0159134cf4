"""Successive halving on the server: a sweep's runs wait at a rung, holding nothing, until all have reached it."""

from django.db import transaction

from paceline.spec import Status, parse_spec, sweeps
from paceline.storage.run_folder import RunFolder
from paceline_server.experiments.admission import explain
from paceline_server.experiments.models import Experiment, Run

_IDS_SHOWN = 5


@transaction.atomic
def judge(experiment_id: int) -> None:
    """Stop the poor settings and send the others on, if nobody is still on the way to the rung."""
    # The experiment is locked first, as `Experiment.remove` does it.
    experiment = Experiment.objects.select_for_update(no_key=True).filter(pk=experiment_id).first()
    runs = list(Run.objects.filter(experiment=experiment_id, hold_at__isnull=False).select_for_update(no_key=True))
    if not (experiment and runs):
        return
    rung: sweeps.Rung = runs[0].hold_at or {}
    if late := [run for run in runs if run.is_running or not (run.ended_at or run.is_held)]:
        names = ", ".join(f"{run.pk}{' (paused)' * (run.status == Status.PAUSED)}" for run in late[:_IDS_SHOWN])
        more = f" and {len(late) - _IDS_SHOWN} more" if len(late) > _IDS_SHOWN else ""
        reason = f"Waiting at {sweeps.describe(rung)} to be compared with the rest of its sweep: {names}{more}."
        explain({run: reason for run in runs if run.is_held})
        return

    spec = parse_spec(experiment.spec)
    assert spec.search.halving
    metric = spec.search.halving.metric or runs[0].score_metric
    entered = [run for run in runs if run.status != Status.CANCELLED]
    scores = [
        None if run.status == Status.FAILED else RunFolder(run.folder).last_value(metric, rung) for run in entered
    ]
    verdicts = spec.search.halving.verdicts([run.point for run in entered], scores, metric, rung)
    kept = [run.point for run, verdict in zip(entered, verdicts, strict=True) if not verdict]
    rungs = spec.search.rungs(spec.stop, [one.point for one in spec.runs()])
    later = rungs[rungs.index(rung) + 1 :] if len(sweeps.by_setting(kept)) > 1 else []
    for run in runs:
        run.change({}, hold_at=later[0] if later and run.point in kept else None)
    for run, verdict, score in zip(entered, verdicts, scores, strict=True):
        if verdict:
            run.stop_early(verdict)
        elif score is None:
            run.change({}, notices=run.notices_with(sweeps.unjudged(metric, rung)))
