"""Successive halving with no server: each run in turn trains to the next rung, and then the poor settings stop."""

from collections.abc import Callable, Sequence

from paceline.spec import AnySpec, Result, Status, sweeps
from paceline.spec.events import Notice
from paceline.storage.checkpoint_index import list_checkpoints
from paceline.storage.run_folder import RunFolder


def halve(
    spec: AnySpec,
    folders: Sequence[RunFolder],
    train_to: Callable[[int, sweeps.Rung], Result],
    notify: Callable[[Notice], object],
) -> dict[int, Result]:
    """Go through the spec's rungs. Return the results of the runs that ended on the way, by their position.

    `train_to` trains a run from its newest checkpoint until the rung. If one pauses before it, as on Ctrl-C, that
    result alone is returned. A sweep that is resumed comes to the same verdicts again, from the reports on disk.
    """
    runs, halving = spec.runs(), spec.search.halving
    contest = list(range(len(runs)))
    ended: dict[int, Result] = {}
    for rung in spec.search.rungs(spec.stop, [run.point for run in runs]):
        assert halving
        for i in (i for i in contest if i not in ended and not _has_reached(folders[i], rung)):
            if (result := train_to(i, rung)).status is not Status.PAUSED:
                ended[i] = result
            elif not _has_reached(folders[i], rung):
                return {i: result}
        metric = halving.metric or runs[0].score_metric
        failed = {i for i, result in ended.items() if result.status is Status.FAILED}
        scores = [None if i in failed else folders[i].last_value(metric, rung) for i in contest]
        verdicts = dict(
            zip(contest, halving.verdicts([runs[i].point for i in contest], scores, metric, rung), strict=True)
        )
        for i, verdict in verdicts.items():
            if verdict and i not in ended:
                ended[i] = folders[i].result().model_copy(update={"status": Status.CANCELLED, "reason": verdict})
                folders[i].write_result(ended[i])
        if None in scores and not any(verdicts.values()):
            notify(Notice(message=sweeps.unjudged(metric, rung)))
        contest = [i for i in contest if not verdicts[i]]
        if len(sweeps.by_setting([runs[i].point for i in contest])) == 1:
            break
    return ended


def _has_reached(folder: RunFolder, rung: sweeps.Rung) -> bool:
    return any(sweeps.reaches(one.env_steps, one.iteration, rung) for one in list_checkpoints(folder.path))
