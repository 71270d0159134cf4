"""Changes that meet, each on a connection of its own. On Postgres they really overlap."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from paceline_server.experiments import submission
from paceline_server.experiments.models import Conflict, Experiment, Run
from paceline_server.experiments.planning import Needs
from paceline_server.experiments.uploads import Uploads

pytestmark = pytest.mark.django_db(transaction=True)


def together(*actions):
    start = threading.Barrier(len(actions))

    def act(action):
        start.wait()
        with contextlib.closing(connection), contextlib.suppress(Conflict):
            return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(act, actions))


def copies(run, count):
    return [Run.objects.get(pk=run.pk) for _ in range(count)]


def test_a_cancel_is_never_lost_to_a_claim_and_one_claim_at_most_wins(queue_run):
    for _ in range(10):
        first, second, users = copies(run := queue_run(), 3)
        *claims, _ = together(first.claim, second.claim, users.cancel)
        run.refresh_from_db()
        assert (sum(claims), run.status, run.cancel_requested) in ((1, "running", True), (0, "cancelled", False))


def test_a_run_is_either_claimed_or_deleted(queue_run):
    for _ in range(10):
        workers, users = copies(run := queue_run(), 2)
        claimed, _ = together(workers.claim, users.remove)
        assert claimed == Run.objects.filter(pk=run.pk).exists()


def test_deleting_the_last_two_runs_at_once_leaves_no_experiment(queue_run):
    for _ in range(10):
        run = queue_run()
        sibling = Run.objects.create(experiment=run.experiment, spec=run.spec, cpus=1, threads=1)
        together(*(copies(one, 1)[0].remove for one in (run, sibling)))
    assert not Experiment.objects.exists()


def test_one_key_sent_twice_at_once_makes_one_experiment(owner, monkeypatch):
    both_checked = threading.Barrier(2)

    def plan(documents, uploads):
        both_checked.wait()
        return [Needs(1, 1, 0, 0, (0, 0), (0, 0), "")]

    def submit():
        return submission.submit({"algorithm": "dqn", "env": "CartPole-v1"}, Uploads(), owner, key="once")

    monkeypatch.setattr(submission, "plan", plan)
    assert together(submit, submit) == [Experiment.objects.get()] * 2
