"""What a fork, an extension or a repeated submission may ask for. The parent is trained in this process."""

import errno
import os

import pytest

from paceline.runner import run as train
from paceline.spec import SpecError, parse_spec
from paceline.storage.checkpoint_index import branch
from paceline_server.data_folder import DataFolder
from paceline_server.experiments import continuing
from paceline_server.experiments.continuing import fork, resume
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import CodeFile, Conflict, Experiment, Run
from paceline_server.experiments.permissions import CodeNotAllowed
from paceline_server.experiments.submission import submit
from paceline_server.experiments.uploads import Uploads
from tests.server.replies import refused

SPEC = {"algorithm": "dqn", "env": "CartPole-v1", "compile": False, "stop": {"env_steps": 200}}


@pytest.fixture
def parent(queue_run, settings, tmp_path):
    settings.DATA_FOLDER = DataFolder(tmp_path)
    settings.DATA_FOLDER.create()
    run = queue_run()
    spec = parse_spec(SPEC | {"dispatch": {}})
    run.change({}, spec=spec.document(), algorithm="dqn", subject="CartPole-v1")
    run.claim()
    ingest(run, list(train(spec, run.folder)))
    return run


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({"network.hidden": [8]}, "network.hidden"),
        ({"algorithm": "ppo"}, "algorithm"),
        ({"params.dueling": False}, "params.dueling"),
        ({"env": "Acrobot-v1"}, "env"),
        ({"params.lerning_rate": 1}, "params.lerning_rate"),
        ({"stop.env_steps": 200}, "stop.env_steps"),
    ],
)
def test_a_fork_that_cannot_go_on_is_refused_by_name_and_leaves_nothing(parent, owner, changes, path):
    with pytest.raises(SpecError) as refusal:
        fork(parent, owner, changes=changes)
    assert [problem.path for problem in refusal.value.problems] == [path]
    assert (Run.objects.count(), list(parent.folder.parent.iterdir())) == (1, [parent.folder])


def test_a_fork_may_be_a_sweep_and_each_run_has_the_parents_past(parent, make_user):
    user = make_user("other")
    experiment = fork(parent, user, changes={"sweep": {"params.gamma": [0.9, 0.95]}})
    assert (experiment.owner, experiment.runs.count()) == (user, 2)
    for run in experiment.runs.all():
        assert (run.parent, run.status, run.env_steps, run.spec["stop"]["env_steps"]) == (parent, "queued", 200, 400)
        assert run.reports_after(0, 100) == parent.reports_after(0, 100)


def test_a_fork_from_an_earlier_checkpoint_has_only_the_reports_up_to_it(parent, owner):
    with pytest.raises(SpecError, match=r"no checkpoint '\.\./1'\. It has 000001, 000002"):
        fork(parent, owner, checkpoint="../1")
    run = fork(parent, owner, checkpoint="000001").runs.get()
    assert (run.seq, run.reports_after(0, 100), run.spec["stop"]["env_steps"]) == (0, [], 200)


def test_a_run_that_has_not_started_cannot_be_forked(queue_run, owner):
    with pytest.raises(Conflict, match="no checkpoint"):
        fork(queue_run(), owner)


def test_neither_a_fork_nor_a_resume_runs_code_for_an_account_that_may_not(parent, make_user):
    member = make_user("plain")
    with pytest.raises(CodeNotAllowed):
        fork(parent, member, changes={"env": "some.module:Env-v0"})
    CodeFile.objects.create(experiment=parent.experiment, name="mine.py", content=b"")
    for attempt in (fork, resume):
        with pytest.raises(CodeNotAllowed):
            attempt(parent, member)


def test_an_extension_must_go_further(parent, owner):
    with pytest.raises(SpecError, match=r"stop\.env_steps: is 150, and the checkpoint has already reached 200"):
        resume(parent, owner, {"env_steps": 150})
    assert Run.objects.get().status == "succeeded"


@pytest.mark.parametrize(
    ("given", "stop"),
    [
        ({"env_steps": 900}, {"env_steps": 900, "episode_return": 475}),
        ({"iterations": 900}, {"iterations": 900, "episode_return": 475}),
        ({"env_steps": 900, "episode_return": None}, {"env_steps": 900}),
    ],
)
def test_a_later_stop_keeps_the_limits_that_are_not_met_yet(parent, owner, given, stop):
    parent.change({}, spec=parent.spec | {"stop": {"env_steps": 200, "episode_return": 475}})
    forked = fork(parent, owner, changes={f"stop.{key}": limit for key, limit in given.items()}).runs.get()
    resume(parent, owner, given)
    for run in (forked, parent):
        assert {key: limit for key, limit in run.spec["stop"].items() if limit} == stop


def test_forks_that_would_copy_too_many_reports_are_refused_but_a_single_one_never_is(parent, owner, monkeypatch):
    monkeypatch.setattr(continuing, "MAX_COPIED_REPORTS", parent.seq - 1)
    with pytest.raises(SpecError, match=f"seeds: 2 forks would copy {2 * parent.seq} reports"):
        fork(parent, owner, changes={"seeds": [0, 1]})
    assert fork(parent, owner).runs.count() == 1


def test_a_fork_that_fills_the_disk_says_so_and_leaves_nothing(parent, owner, monkeypatch):
    def branch_until_full(source, checkpoint, target):
        branch(source, checkpoint, target)
        if target.name == str(parent.pk + 2):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(continuing, "branch", branch_until_full)
    with pytest.raises(Conflict, match="No space left"):
        fork(parent, owner, changes={"seeds": [0, 1]})
    assert (Run.objects.count(), list(parent.folder.parent.iterdir())) == (1, [parent.folder])


def test_a_fork_needs_no_body_and_its_changes_are_no_larger_than_a_spec(parent, api):
    url = f"/api/v1/runs/{parent.pk}/fork/"
    assert refused(api.post(url, {"changes": {"env.kwargs.a": "a" * 2**16}}, "application/json")) == ["changes"]
    assert api.generic("POST", url).status_code == 201


def test_a_key_gives_its_first_experiment_back_and_is_refused_for_another(owner):
    first = submit(SPEC, Uploads(), owner, key="once")
    assert submit(dict(reversed(SPEC.items())), Uploads(), owner, key="once") == first
    with pytest.raises(Conflict, match=f"experiment {first.pk}"):
        submit(SPEC | {"seed": 1}, Uploads(), owner, key="once")
    assert Experiment.objects.count() == 1
    assert first.runs.get().memory > 10**8
