import os
import shutil
import time

import numpy as np
import pytest
from django.test import Client

from benchmarks.served import eventually
from paceline.spec.events import Result
from paceline.storage.snapshots import SnapshotKeeper, kept_policies
from paceline_server.experiments.ingestion import ingest
from paceline_server.insights import comparing, recordings, tasks
from tests.server import events
from tests.server.live import SHORT, ended, submit_awkward

SCORE = "episode/return_mean"


@pytest.fixture
def scored(queue_run):
    def make(*scores):
        (run := queue_run()).claim()
        ingest(run, [events.reports(seq, seq, **{SCORE: score})[0] for seq, score in enumerate(scores, 1)])
        return run

    return make


def compared(api, *runs, **query):
    return api.get("/api/v1/compare/", {"runs": ",".join(str(run.pk) for run in runs)} | query).json()


def test_a_comparison_follows_live_runs_and_their_rewinds(api, scored):
    first, second = scored(1, 2, 3), scored(3, 4)
    (group,) = compared(api, first, second, points=3)["groups"]
    assert (group["x"], group["iqm"], group["high"]) == ([10, 20, 30], [2, 3, 3], [3, 4, None])
    ingest(second, events.reports(3, 3, **{SCORE: 9}))
    assert compared(api, first, second, points=3)["groups"][0]["iqm"] == [2, 3, 6]
    second.lose("killed")
    second.claim()
    ingest(second, events.reports(1, 3, **{SCORE: -1}))
    (group,) = compared(api, first, second, points=3, x="seconds")["groups"]
    assert (group["x"], group["iqm"]) == (pytest.approx([0.1, 0.2, 0.3]), pytest.approx([0, 0.5, 1]))


def test_a_long_curve_is_the_same_however_often_it_was_polled(api, scored, monkeypatch):
    monkeypatch.setattr(comparing, "_CURVE_POINTS", 16)
    scores = np.random.default_rng(0).normal(size=200).tolist()
    polled = scored()
    for seq in range(1, 201):
        ingest(polled, events.reports(seq, seq, **{SCORE: scores[seq - 1]}))
        if seq % 13 == 0:
            compared(api, polled)
    (one,), (other,) = compared(api, polled)["groups"], compared(api, scored(*scores))["groups"]
    assert one["iqm"] == other["iqm"] and one["final"]["iqm"] == scores[-1]


def test_polling_unchanged_runs_reads_no_reports(api, scored, django_assert_max_num_queries):
    runs = [scored(1, 2) for _ in range(20)]
    compared(api, *runs)
    with django_assert_max_num_queries(6):
        assert len(compared(api, *runs)["groups"][0]["runs"]) == 20


def test_a_fork_and_other_code_are_other_settings(api, scored):
    parent, fork, edited = scored(1), scored(1), scored(1)
    fork.change({}, parent=parent)
    edited.experiment.code_files.create(name="env.py", content=b"")
    comparison = compared(api, parent, fork, edited)
    assert comparison["differences"] == [
        {"key": "code", "values": [[], [], ["env.py@e3b0c442"]]},
        {"key": "forked_from", "values": [None, parent.pk, None]},
    ]


@pytest.mark.parametrize("query", ["", "runs=", "runs=a", "runs=1&x=age", "runs=1&points=1", "runs=" + "1," * 257])
def test_a_bad_comparison_is_refused(api, query):
    assert api.get(f"/api/v1/compare/?{query}").status_code == 400


@pytest.mark.parametrize("path", ["compare/?runs=99", "runs/99/diagnoses/", "runs/99/videos/", "runs/99/videos/a.mp4"])
def test_an_unknown_run_is_404_and_a_stranger_gets_nothing(api, path):
    assert (api.get(f"/api/v1/{path}").status_code, Client().get(f"/api/v1/{path}").status_code) == (404, 401)


def test_a_long_run_is_diagnosed_against_its_early_rewards(api, run):
    def diagnoses():
        return api.get(f"/api/v1/runs/{run.pk}/diagnoses/").json()["results"]

    def reports(first, last, episode_return, value):
        metrics = {SCORE: episode_return, "episode/length_mean": 1000, "loss/q": 1, "value/mean": value}
        return events.reports(first, last, **metrics)

    assert diagnoses() == []
    ingest(run, reports(1, 1200, 500, 400) + reports(1201, 4500, 1, 400))
    assert diagnoses() == []
    ingest(run, reports(4501, 5000, 1, 1e6))
    assert [(found["code"], found["since_seq"]) for found in diagnoses()] == [("diverging_q", 4501)]
    ingest(run, [Result(status="failed", reason="Training diverged: loss/q became NaN. Try this.")])
    assert (diagnoses()[0]["code"], diagnoses()[0]["evidence"]) == ("diverged", "loss/q became NaN.")


@pytest.fixture
def snapshot(run, settings):
    """The folder of a snapshot at report 2, which holds no policy."""
    folder = settings.DATA_FOLDER.runs / str(run.pk)
    ingest(run, reports := events.reports(1, 2))
    SnapshotKeeper(folder, 0).offer(reports[-1], lambda: lambda _: None, last=True)
    yield kept_policies(folder)[0].folder
    shutil.rmtree(folder)


def test_a_video_is_sent_in_ranges_until_its_run_is_rewound(api, run, snapshot):
    (snapshot / recordings.VIDEO).write_bytes(b"0123456789")
    recordings.Outcome(episode_return=7, length=3).save(snapshot)
    (video,) = api.get(f"/api/v1/runs/{run.pk}/videos/").json()["results"]
    part = api.get(video["url"], headers={"Range": "bytes=2-4", "Accept": "video/mp4"})
    assert (part.status_code, part.content, part["Content-Range"]) == (206, b"234", "bytes 2-4/10")
    assert (video["env_steps"], video["episode_return"], api.get(video["url"]).content) == (20, 7, b"0123456789")
    run.lose("killed")
    run.claim()
    assert api.get(video["url"]).status_code == 404
    assert "once the run has reported" in api.get(f"/api/v1/runs/{run.pk}/videos/").json()["reason"]


def test_a_failure_to_film_is_the_reason_and_is_tried_again_later(api, run, snapshot):
    tasks.record_videos(run.pk)
    videos = api.get(f"/api/v1/runs/{run.pk}/videos/").json()
    assert (videos["results"], videos["pending"]) == ([], 0) and "FileNotFoundError" in videos["reason"]
    os.utime(snapshot / "episode.json", (0, time.time() - recordings.RETRY_SECONDS - 1))
    assert api.get(f"/api/v1/runs/{run.pk}/videos/").json()["pending"] == 1


def test_filming_that_takes_too_long_is_ended(api, run, snapshot, monkeypatch):
    monkeypatch.setattr(tasks, "EPISODE_SECONDS", 0.001)
    tasks.record_videos(run.pk)
    assert "took more than 0.001 s" in api.get(f"/api/v1/runs/{run.pk}/videos/").json()["reason"]


def filmed(server, run_id):
    ended(server, run_id)
    return eventually(lambda: (videos := server.api.get(f"/runs/{run_id}/videos/").json())["pending"] == 0 and videos)


@pytest.mark.slow
def test_a_real_run_is_filmed_on_request_and_its_videos_go_with_it(server):
    run_id = server.submit(SHORT | {"evaluation": {"every_steps": 10**6, "episodes": 1}})
    videos = filmed(server, run_id)
    last = videos["results"][-1]
    assert videos["reason"] == "" and len(videos["results"]) >= 2
    assert (last["env_steps"], last["episode_return"]) == (3000, server.run(run_id)["metrics"]["eval/return_mean"])
    assert server.api.get(server.url + last["url"]).content[4:8] == b"ftyp"
    assert server.api.delete(f"/runs/{run_id}/").status_code == 204
    assert server.api.get(server.url + last["url"]).status_code == 404


@pytest.mark.slow
def test_an_uploaded_env_that_cannot_draw_says_so(server):
    videos = filmed(server, submit_awkward(server, SHORT))
    assert (videos["results"], videos["reason"]) == ([], "The env's render() gave no picture in the mode rgb_array.")
