"""The server's verdicts at a rung, with made-up reports."""

import pytest

from paceline.spec import parse_spec
from paceline.spec.events import Result, Status
from paceline.storage.run_folder import RunFolder
from paceline_server.data_folder import DataFolder
from paceline_server.experiments import submission
from paceline_server.experiments.admission import admit
from paceline_server.experiments.halving import judge
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Cluster, Experiment, Run
from paceline_server.experiments.uploads import Uploads
from tests.server.events import checkpoint, reports

SPEC = {"algorithm": "dqn", "env": "CartPole-v1", "seeds": [0, 1], "stop": {"env_steps": 400}}
SPEC |= {"sweep": {"params.n_step": [1, 2, 3, 4]}, "search": {"halving": {"factor": 2}}}


@pytest.fixture
def runs(owner, settings, tmp_path):
    settings.DATA_FOLDER = DataFolder(tmp_path)
    settings.DATA_FOLDER.create()
    spec = parse_spec(SPEC)
    runs = submission.new_runs(spec, Uploads(), owner, priority=0)
    for run in runs:
        run.cpus = run.threads = 1
    submission.store(Experiment(owner=owner), spec, runs, Uploads())
    return runs


def reach_rung(run, score):
    run.refresh_from_db()
    run.claim()
    seq = run.hold_at["env_steps"] // 10
    new = reports(run.seq + 1, seq, **{"episode/return_mean": score})
    run.folder.mkdir(exist_ok=True)
    for report in new:
        RunFolder(run.folder).append(report)
    ingest(run, [*new, checkpoint(seq), Result(status=Status.PAUSED)])


def judged(runs):
    judge(runs[0].experiment_id)
    return list(Run.objects.all())


def test_a_setting_is_judged_by_all_its_seeds_at_each_rung_until_one_is_left(runs):
    for run, score in zip(runs, [100, -90, 20, 30, 10, 10, 40, 40], strict=True):
        reach_rung(run, score)
    runs = judged(runs)
    assert [run.status for run in runs[::2]] == ["cancelled", "queued", "cancelled", "queued"]
    assert runs[0].reason == (
        "Stopped by successive halving at 100 env steps: this setting's episode/return_mean was 5 over 2 seeds, "
        "and the best 2 of 4 had 25 or more."
    )
    for position, score in {2: 90, 3: 80, 6: 50, 7: 50}.items():
        assert runs[position].hold_at == {"env_steps": 200}
        reach_rung(runs[position], score)
    runs = judged(runs)
    assert admit(runs, Cluster(cpus=8, gpus=0)) == runs[2:4]
    assert [(run.hold_at, run.notices) for run in runs] == [(None, [])] * 8


def test_runs_wait_at_the_rung_for_the_last_and_hold_nothing(runs):
    for run in runs[:6]:
        reach_rung(run, 1)
    runs[7].pause()
    runs = judged(runs)
    assert admit(runs, Cluster(cpus=8, gpus=0)) == [runs[6]]
    names = f"{runs[6].pk}, {runs[7].pk} (paused)"
    assert runs[0].reason == f"Waiting at 100 env steps to be compared with the rest of its sweep: {names}."


def test_a_failed_seed_sinks_its_setting_and_a_cancelled_one_is_left_out(runs):
    runs[0].claim()
    runs[0].finish(Status.FAILED, "diverged")
    runs[2].cancel()
    for position, score in {1: 99, 3: 50, 4: 40, 5: 40, 6: 30, 7: 30}.items():
        reach_rung(runs[position], score)
    runs = judged(runs)
    assert [run.status[0] for run in runs] == list("fccqqqcc")
    assert (runs[0].reason, "a seed of this setting failed" in runs[1].reason) == ("diverged", True)
    runs[7].resume()
    assert runs[7] in admit(runs, Cluster(cpus=8, gpus=0))


def test_with_no_score_at_all_nothing_is_stopped_and_the_runs_say_so(runs):
    for run in runs:
        reach_rung(run, None)
    for run in judged(runs):
        assert (run.status, run.is_held) == ("queued", False)
        assert "no setting had reported episode/return_mean" in run.notices[0]
