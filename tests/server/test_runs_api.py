import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest
from django.contrib.auth.models import Permission, User
from django.core.management import call_command

from paceline.spec.events import Result, Status
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Cluster, Experiment, Run
from paceline_server.experiments.series import thin
from tests.server.events import buffer_stats, checkpoint, reports, samples


def follow(api, url):
    results = []
    while url:
        page = api.get(url).json()
        results, url = results + page["results"], page["next"]
    return results


def test_samples_are_paged_oldest_first(api, run):
    ingest(run, [*reports(1, 9), *map(samples, range(1, 7))])
    found = follow(api, f"/api/v1/runs/{run.pk}/samples/?after=2&limit=2")
    assert [one["seq"] for one in found] == [3, 4, 5, 6]
    assert found[0]["groups"] == [
        {"prompt": "at 3", "completions": ["a", "b"], "rewards": [1, None], "advantages": [0, 0], "held_out": False}
    ]


def test_runs_are_listed_newest_first_and_filtered(api, queue_run):
    runs = [queue_run() for _ in range(60)]
    runs[3].cancel()
    assert [run["id"] for run in follow(api, "/api/v1/runs/")] == [run.pk for run in reversed(runs)]
    assert [run["id"] for run in follow(api, "/api/v1/runs/?status=cancelled")] == [runs[3].pk]


def test_reports_are_paged_from_a_cursor(api, run):
    ingest(run, reports(1, 25, loss=0.5))
    found = follow(api, f"/api/v1/runs/{run.pk}/reports/?after=5&limit=10")
    assert found == [report.model_dump() for report in reports(6, 25, loss=0.5)]


@pytest.mark.parametrize(
    "query", ["reports/?after=x", "reports/?after=-1", f"reports/?after={10**30}", "metrics/?points=1"]
)
def test_a_bad_query_is_named(api, run, query):
    response = api.get(f"/api/v1/runs/{run.pk}/{query}")
    assert (response.status_code, list(response.json())) == (400, re.findall(r"\?(\w+)", query))


@pytest.mark.parametrize("route", ["999/", "abc/", f"{10**30}/", "?cursor=zz", "?cursor=cD1hYmM="])
def test_an_unknown_run_or_page_is_not_found(api, route):
    assert api.get(f"/api/v1/runs/{route}").status_code == 404


def test_a_metric_that_is_not_finite_is_a_gap_in_strict_json(api, run):
    ingest(run, reports(1, 1, loss=1) + reports(2, 2, loss=math.nan) + reports(3, 3, loss=math.inf))
    detail, metrics = (
        json.loads(api.get(f"/api/v1/runs/{run.pk}/{route}").content, parse_constant=pytest.fail)
        for route in ("", "metrics/")
    )
    assert detail["metrics"] == {"loss": None}
    assert metrics["series"]["loss"]["values"] == [1, None, None]


def test_a_short_series_comes_whole_and_a_sparse_one_keeps_its_places(api, run):
    ingest(run, reports(1, 299, a=1, b=2) + reports(300, 300, a=1, rare=3))
    series = api.get(f"/api/v1/runs/{run.pk}/metrics/?keys=a,rare,unknown&points=300").json()["series"]
    assert series.keys() == {"a", "rare"}
    assert series["a"]["seq"] == list(range(1, 301))
    assert series["rare"] == {"seq": [300], "env_steps": [3000], "seconds": [30], "values": [3]}


def test_a_long_series_is_bounded_and_keeps_its_spike(api, run):
    ingest(run, reports(1, 1233, a=1) + reports(1234, 1234, a=99) + reports(1235, 5000, a=1))
    series = api.get(f"/api/v1/runs/{run.pk}/metrics/?points=50").json()["series"]["a"]
    assert len(series["values"]) <= 50
    assert series["env_steps"][series["values"].index(99)] == 12_340


@pytest.mark.parametrize("points", [5, 1000])
def test_thinning_a_million_points_keeps_ends_spikes_and_gaps(points):
    values = np.random.default_rng(0).normal(size=1_000_000)
    values[[123_456, 123_457, 654_321]] = 50, np.nan, -50
    kept = thin(values, points)
    assert len(kept) <= points
    assert {0, 123_456, 123_457, 654_321, 999_999} <= set(kept)


def test_the_buffer_route_gives_the_newest_statistics(api, run):
    url = f"/api/v1/runs/{run.pk}/buffer/"
    assert api.get(url).status_code == 404
    for seq in (1, 2):
        ingest(run, [*reports(seq, seq), buffer_stats(seq)])
    assert api.get(url).json()["size"] == 2


def test_cancel_ends_a_queued_run_flags_a_running_one_and_refuses_a_finished_one(api, queue_run, run):
    queued, finished = queue_run(), queue_run()
    finished.claim()
    ingest(finished, [Result(status=Status.SUCCEEDED)])
    answers = [api.post(f"/api/v1/runs/{one.pk}/cancel/") for one in (queued, queued, run, finished)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 409]
    assert [answer.json()["status"] for answer in answers[:3]] == ["cancelled", "cancelled", "running"]
    assert answers[2].json()["cancel_requested"]


def test_only_the_owner_or_a_superuser_cancels(api, member, queue_run):
    user, runs = User.objects.get(username="member"), [queue_run() for _ in range(3)]
    Experiment.objects.exclude(runs=runs[0]).update(owner=user)
    clients = [member, member, api]
    answers = [client.post(f"/api/v1/runs/{run.pk}/cancel/") for client, run in zip(clients, runs, strict=True)]
    assert [answer.status_code for answer in answers] == [403, 200, 200]

    User.objects.filter(pk=user.pk).update(is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="view_run"))
    page = member.post("/admin/experiments/run/", {"action": "cancel", "_selected_action": runs[0].pk}, follow=True)
    assert "not yours to cancel" in page.text
    assert [run.status for run in Run.objects.all()] == ["queued", "cancelled", "cancelled"]


def test_workers_figures_are_summed_and_rewound_and_drawn_only_on_request(api, run):
    figures = {"dispatch/learner_0/rows": 3, "dispatch/workers_replaced": 1}
    ingest(run, [*reports(1, 2, **figures), checkpoint(2), *reports(3, 3, **figures)])
    ingest(run, reports(4, 5, **figures))
    url = f"/api/v1/runs/{run.pk}/"
    assert api.get(url).json()["worker_totals"] == {"dispatch/learner_0/rows": 15}
    assert api.get(f"{url}metrics/").json()["series"].keys() == {"dispatch/workers_replaced"}
    assert api.get(f"{url}metrics/?keys=dispatch/learner_0/rows").json()["series"].keys() == {"dispatch/learner_0/rows"}
    run.lose("")
    run.claim()
    assert api.get(url).json()["worker_totals"] == {"dispatch/learner_0/rows": 6}


def test_healthz_follows_the_reconciler_and_needs_no_login(client, db):
    assert client.get("/healthz").status_code == 503
    cluster = Cluster.objects.create(cpus=1, gpus=0)
    assert client.get("/healthz").status_code == 200
    Cluster.objects.update(seen_at=cluster.seen_at - Cluster.STALE_AFTER)
    assert client.get("/healthz").status_code == 503


def test_the_schema_is_valid_and_the_migrations_are_current(api, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", f"--file={tmp_path / 'schema.yaml'}")
    call_command("makemigrations", "--check", "--dry-run")
    assert "/api/v1/runs/{id}/metrics/" in api.get("/api/v1/schema/?format=json").json()["paths"]


def test_the_web_process_imports_no_trainer():
    script = "import sys, paceline_server.asgi; print({'torch', 'ray', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
