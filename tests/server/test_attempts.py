"""Claims, fences and rewinds, on the database alone."""

from paceline.spec.events import Notice, Result, Status
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import BufferSnapshot, Run
from paceline_server.experiments.watch import Watch
from tests.server.events import buffer_stats, checkpoint, reports, samples


def reread(run):
    return Run.objects.get(pk=run.pk)


def seqs(run):
    return [report["seq"] for report in reread(run).reports_after(0, 1000)]


def test_only_one_of_two_claims_wins(queue_run):
    run = queue_run()
    rival = reread(run)
    assert (run.claim(), rival.claim()) == (True, False)
    assert reread(run).epoch == 1


def test_a_cancelled_run_cannot_be_claimed(queue_run):
    run = queue_run()
    reread(run).cancel()
    assert not run.claim()


def test_a_batch_is_stored_once(run):
    rival = reread(run)
    assert (ingest(run, reports(1, 3)), ingest(rival, reports(1, 3))) == (True, False)
    assert seqs(run) == [1, 2, 3]


def test_an_old_attempt_cannot_write(run):
    zombie = reread(run)
    run.lose("killed")
    run.claim()
    assert not ingest(zombie, [*reports(1, 3), samples(3), Result(status=Status.FAILED)])
    assert (seqs(run), run.samples.count(), reread(run).status) == ([], 0, "running")


def test_a_lost_run_goes_back_to_its_checkpoint(run):
    ingest(run, [*reports(1, 2, a=1), buffer_stats(2), samples(2), checkpoint(2)])
    ingest(run, [*reports(3, 200, a=2), buffer_stats(200), samples(200)])
    run.lose("killed")
    run.claim()
    run = reread(run)
    assert (seqs(run), run.env_steps, run.metrics) == ([1, 2], 20, {"a": 1})
    assert BufferSnapshot.newest(run)["seq"] == 2
    assert [one.seq for one in run.samples.all()] == [2]
    assert run.notices == ["The trainer was lost, so the run goes on from step 20."]


def test_a_workers_totals_go_back_to_the_checkpoint_though_word_of_it_came_late(run):
    ingest(run, [*reports(1, 5, **{"dispatch/rollout_0/rows": 10}), checkpoint(2)])
    run.lose("killed")
    run.claim()
    assert reread(run).worker_totals == {"dispatch/rollout_0/rows": 20}


def test_a_run_fails_after_three_losses_with_no_progress_between(run):
    statuses = []
    for seq in (1, 2, 2, 2):
        ingest(run, [checkpoint(seq)])
        run.lose("killed")
        statuses.append(reread(run).status)
        run.claim()
    assert statuses == ["queued", "queued", "queued", "failed"]


def test_an_interrupted_run_is_queued_again_unless_it_was_cancelled(run):
    ingest(run, [Result(status=Status.PAUSED)])
    assert reread(run).status == "queued"
    run.claim()
    reread(run).cancel()
    ingest(run, [Result(status=Status.PAUSED)])
    assert reread(run).status == "cancelled"


def test_a_failure_keeps_the_progress_and_each_notice_once(run):
    ingest(run, [Notice(message="slow"), *reports(1, 3), Result(status=Status.FAILED, reason="why", notices=["slow"])])
    run = reread(run)
    assert (run.status, run.reason, run.env_steps, run.notices) == ("failed", "why", 30, ["slow"])


def test_a_reason_that_is_not_unicode_is_escaped(run):
    ingest(run, [Result(status=Status.FAILED, reason="no file caf\udce9")])
    assert reread(run).reason == r"no file caf\udce9"


def test_events_that_cannot_be_stored_fail_only_their_run(run):
    Watch().store(run, reports(1, 2) + reports(2, 2))
    assert (reread(run).status, seqs(run)) == ("failed", [])
