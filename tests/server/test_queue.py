"""Admission, and what users do to runs, on the database alone."""

import pytest
from django.contrib.auth.models import Permission, User
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from paceline.spec import SpecError
from paceline.spec.events import Result, Status
from paceline_server.experiments.admission import admit
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Cluster, Conflict, Experiment, Run
from paceline_server.experiments.planning import Needs, reserve
from tests.server.events import checkpoint, reports

GB = 10**9


def reread(run):
    return Run.objects.get(pk=run.pk)


def with_fields(run, **fields):
    run.change({}, **fields)
    return run


def test_runs_start_in_order_and_the_others_say_why_they_wait(run, queue_run):
    huge, fits, large, small = (queue_run(cpus) for cpus in (9, 1, 3, 1))
    assert admit(list(Run.objects.all()), Cluster(cpus=4, gpus=0)) == [fits]
    assert [reread(one).reason for one in (huge, large, small)] == [
        "Waiting for the cluster to grow: the run needs 9 CPUs, but the cluster has 4.",
        "Waiting for other runs to end: this one needs 3 CPUs, but the cluster has 2 free.",
        f"Waiting behind run {large.pk}.",
    ]


def test_a_higher_priority_goes_before_an_older_run(queue_run):
    old, urgent, also_urgent = (with_fields(queue_run(), priority=priority) for priority in (0, 5, 5))
    assert admit([also_urgent, old, urgent], Cluster(cpus=2, gpus=0)) == [urgent, also_urgent]
    assert [one["id"] for one in Cluster.summary()["queue"]] == [urgent.pk, also_urgent.pk, old.pk]


def test_a_run_passes_one_that_waits_for_a_gpu_only_with_cpus_that_it_leaves(run, queue_run):
    with_fields(run, gpus=1, own_gpus=1)
    waiting, passing, third = with_fields(queue_run(), gpus=1, own_gpus=1), queue_run(), queue_run()
    assert admit([run, waiting, passing, third], Cluster(cpus=3, gpus=1)) == [passing]
    assert (waiting.reason, third.reason) == (
        "Waiting for other runs to end: this one needs 1 GPU, but the cluster has 0 free.",
        f"Waiting behind run {waiting.pk}.",
    )


def test_memory_is_never_oversubscribed(queue_run):
    first, second = (with_fields(queue_run(), memory=6 * GB, own_memory=6 * GB) for _ in range(2))
    assert admit([first, second], Cluster(cpus=8, gpus=0, memory=10 * GB)) == [first]
    assert second.reason.endswith("needs 6 GB of memory, but the cluster has 4 free.")


def test_a_runs_own_actor_waits_for_the_servers_node_while_others_have_room(queue_run):
    first, second = queue_run(cpus=20, threads=2), queue_run(cpus=2, threads=2)
    assert admit([first, second], Cluster(cpus=67, gpus=0, remote_cpus=64)) == [first]
    assert second.reason.endswith("needs 2 CPUs, but the server's own node has 1 free.")


def test_more_memory_than_the_cluster_has_is_refused_with_both_figures(queue_run):
    needs = Needs(1, 1, 0, 0, (12 * GB, GB), (12 * GB, GB), "")
    with pytest.raises(SpecError, match="needs 12 GB of memory, but the cluster has 8"):
        reserve(queue_run(), needs, Cluster(cpus=8, gpus=0, memory=8 * GB))


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 2), st.integers(0, 8), st.integers(1, 4)), max_size=12))
def test_the_cluster_is_never_overfull_and_no_run_is_delayed_by_a_later_one(db, asks):
    def starts(asks):
        cluster, started = Cluster(cpus=4, gpus=2, memory=8 * GB), {}
        active = [
            Run(pk=pk, cpus=cpus, threads=cpus, gpus=gpus, memory=memory * GB)
            for pk, (cpus, gpus, memory, _) in enumerate(asks)
        ]
        for now in range(4 * len(asks)):
            active = [run for run in active if not run.is_running or now < started[run.pk] + asks[run.pk][3]]
            for run in admit(active, cluster):
                run.status, started[run.pk] = Status.RUNNING, now
            for name in ("cpus", "gpus", "memory"):
                assert sum(getattr(run, name) for run in active if run.is_running) <= getattr(cluster, name)
        return [started[pk] for pk in range(len(asks))]

    assert starts(asks)[: len(asks) // 2] == starts(asks[: len(asks) // 2])


def test_a_waiting_run_pauses_at_once_and_cannot_be_claimed_until_it_is_resumed(queue_run):
    run = queue_run()
    reread(run).pause()
    assert (run.claim(), reread(run).status, reread(run).ended_at) == (False, "paused", None)
    run.resume()
    assert run.claim()


@pytest.mark.parametrize(
    ("verbs", "status"),
    [(["pause"], "paused"), (["pause", "resume"], "queued"), (["pause", "cancel"], "cancelled"), ([], "queued")],
)
@pytest.mark.parametrize("end", [Run.suspend, lambda run: run.lose("killed")])
def test_the_users_last_wish_holds_however_the_attempt_ends(run, verbs, status, end):
    for verb in verbs:
        getattr(reread(run), verb)()
    end(run)  # This copy has heard of no wish.
    run = reread(run)
    assert (run.status, run.pause_requested, run.cancel_requested) == (status, False, False)


def test_a_run_that_finishes_while_it_is_asked_to_pause_has_succeeded_and_resumes_only_with_a_new_stop(run):
    reread(run).pause()
    ingest(run, [Result(status=Status.SUCCEEDED)])
    for verb, message in (("pause", "already succeeded"), ("cancel", "already succeeded"), ("resume", "later stop")):
        with pytest.raises(Conflict, match=message):
            getattr(run, verb)()


def test_a_failed_run_resumes_from_its_checkpoint_with_its_losses_forgiven(run):
    ingest(run, [*reports(1, 2), checkpoint(2), *reports(3, 4)])
    for _ in range(3):
        run.lose("killed")
        run.claim()
    assert run.status == "failed"
    run.resume()
    run.claim()
    run.lose("killed")
    assert (run.status, run.reason, run.ended_at, run.seq) == ("queued", "", None, 2)


def test_a_run_gets_more_tries_when_it_is_ray_that_dies(run):
    while run.is_running:
        run.lose("no Ray", its_own_fault=False)
        run.claim()
    assert (run.status, run.epoch) == ("failed", 10)


def test_a_run_whose_checkpoint_is_gone_falls_back_to_an_earlier_one(run):
    ingest(run, [*reports(1, 5), checkpoint(5)])
    run.lose("killed")
    run.fall_back([checkpoint(2), checkpoint(3), checkpoint(7)])
    run.claim()
    assert (run.checkpoint["name"], run.seq) == ("at-3", 3)


def test_deleting_takes_the_files_and_the_last_run_takes_the_datasets(run, django_capture_on_commit_callbacks):
    experiment = run.experiment
    sibling = Run.objects.create(experiment=experiment, spec=run.spec, cpus=1, threads=1)
    folders = [run.folder, sibling.folder, experiment.dataset_folder]
    for folder in folders:
        folder.mkdir(exist_ok=True)
    with django_capture_on_commit_callbacks(execute=True):
        with pytest.raises(Conflict, match=f"Run {run.pk} is running"):
            experiment.remove()
        sibling.remove()
    assert [folder.exists() for folder in folders] == [True, False, True]
    run.finish(Status.FAILED)
    with django_capture_on_commit_callbacks(execute=True):
        run.remove()
    assert not any(folder.exists() for folder in folders) and not Experiment.objects.exists()


def test_the_admins_actions_change_only_what_is_the_staff_members_own(queue_run, make_user, browser_of, owner):
    run, staff = queue_run(), make_user("staff")
    User.objects.filter(pk=staff.pk).update(is_staff=True)
    staff.user_permissions.add(Permission.objects.get(codename="view_run"))
    seen = []
    for user, action in ((staff, "cancel"), (owner, "pause"), (owner, "cancel"), (owner, "pause")):
        form = {"action": action, "_selected_action": run.pk}
        page = browser_of(user).post("/admin/experiments/run/", form, follow=True)
        seen.append((reread(run).status, [str(message) for message in page.context["messages"]]))
    assert seen == [
        ("queued", [f"Run {run.pk} is not yours to cancel."]),
        ("paused", []),
        ("cancelled", []),
        ("cancelled", [f"Run {run.pk}: This run is cancelled, so it cannot be paused."]),
    ]
