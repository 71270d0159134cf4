import json
import re
import subprocess
import sys

import pytest
from django.contrib.staticfiles import finders
from django.core.management import call_command

from paceline.spec.events import Notice, Result, Status
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Cluster, Experiment, Run
from tests.server.events import reports, samples
from tests.server.replies import follow, refused

SPEC = {"algorithm": "ppo", "env": "CartPole-v1"}


def patch(client, run, **body):
    return client.patch(f"/api/v1/runs/{run.pk}/", body, "application/json")


def test_samples_are_paged_oldest_first(api, run):
    ingest(run, [*reports(1, 9), *map(samples, range(1, 7))])
    found = follow(api, f"/api/v1/runs/{run.pk}/samples/?after=2&limit=2")
    assert [one["seq"] for one in found] == [3, 4, 5, 6]
    assert found[0]["groups"] == [
        {"prompt": "at 3", "completions": ["a", "b"], "rewards": [1, None], "advantages": [0, 0], "held_out": False}
    ]


def test_reports_are_paged_from_a_cursor(api, run):
    ingest(run, reports(1, 25, loss=0.5))
    found = follow(api, f"/api/v1/runs/{run.pk}/reports/?after=5&limit=10")
    assert found == [report.model_dump() for report in reports(6, 25, loss=0.5)]
    assert follow(api, f"/api/v1/runs/{run.pk}/reports/?after={2**63 - 1}") == []


def test_what_a_trainer_says_is_stored_whatever_its_characters(api, run):
    odd, spelt = "a\0\ud83d", r"a\x00\ud83d"
    generated = samples(1)
    generated.groups[0].completions[0] = odd
    events = [*reports(1, 1), generated, Notice.model_construct(message=odd)]
    ingest(run, [*events, Result.model_construct(status=Status.FAILED, reason=odd)])
    stored = api.get(f"/api/v1/runs/{run.pk}/").json()
    assert (stored["reason"], stored["notices"]) == (spelt, [spelt])
    assert follow(api, f"/api/v1/runs/{run.pk}/samples/")[0]["groups"][0]["completions"][0] == spelt


def test_an_edit_changes_only_what_it_names(api, run):
    assert patch(api, run, name=" Best 🎉 ", tags=["b", "a", "b"], notes="  x\n").status_code == 200
    edited = patch(api, run, priority=-3).json()
    assert [edited[key] for key in ("name", "tags", "notes", "priority")] == ["Best 🎉", ["a", "b"], "  x\n", -3]
    assert patch(api, run, tags=[]).json()["tags"] == []


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"name": ""}, "name"),
        ({"name": "n" * 201}, "name"),
        ({"notes": "n" * 20_001}, "notes"),
        ({"tags": ["a", "b,c"]}, "tags.1"),
        ({"tags": ["t" * 51]}, "tags.0"),
        ({"tags": list("abcdefghijklmnopqrstu")}, "tags"),
        ({"tags": "a"}, "tags"),
        ({"priority": 10**30}, "priority"),
        ({"status": "succeeded"}, "status"),
    ],
)
def test_a_bad_edit_is_named_and_changes_nothing(api, run, body, field):
    assert refused(patch(api, run, **{"notes": "new"} | body)) == [field]
    assert Run.objects.get().notes == ""


def test_each_wish_is_granted_noted_or_refused_by_the_runs_state(api, queue_run, run):
    queued, finished = queue_run(), queue_run()
    finished.claim()
    ingest(finished, [Result(status=Status.SUCCEEDED)])

    def ask(one, verb, field="status"):
        response = api.post(f"/api/v1/runs/{one.pk}/{verb}/")
        return response.json()[field] if response.status_code == 200 else response.status_code

    verbs = ("pause", "resume", "resume", "cancel", "cancel", "pause")
    assert [ask(queued, verb) for verb in verbs] == ["paused", "queued", 409, "cancelled", "cancelled", 409]
    assert (ask(run, "pause", "pause_requested"), ask(run, "cancel", "cancel_requested")) == (True, True)
    assert [ask(finished, verb) for verb in ("pause", "cancel", "resume", "fork")] == [409] * 4


def test_a_run_or_an_experiment_is_deleted_unless_it_is_running(api, queue_run, run):
    first, second = queue_run(), queue_run()
    routes = [f"runs/{run.pk}", f"experiments/{run.experiment_id}", f"runs/{first.pk}", f"runs/{first.pk}"]
    routes.append(f"experiments/{second.experiment_id}")
    assert [api.delete(f"/api/v1/{route}/").status_code for route in routes] == [409, 409, 204, 404, 204]
    assert list(Run.objects.all()) == [run]


def test_a_run_says_who_may_change_it(api, browser_of, make_user, queue_run):
    ada, (theirs, hers) = make_user("ada"), (queue_run(), queue_run())
    Experiment.objects.filter(runs=hers).update(owner=ada)
    listed = browser_of(ada).get("/api/v1/runs/").json()["results"]
    assert [(run["owner"], run["may_change"]) for run in listed] == [("ada", True), ("admin", False)]
    answers = [patch(browser_of(ada), theirs), patch(browser_of(ada), hers), patch(api, hers)]
    assert [answer.status_code for answer in answers] == [403, 200, 200]


def test_a_submission_sent_twice_with_one_key_is_queued_once(api):
    def submit(spec):
        return api.post("/api/v1/experiments/?priority=7", spec, "application/json", headers={"Idempotency-Key": "k"})

    first, again, other = submit(SPEC), submit(SPEC), submit(SPEC | {"seed": 1})
    assert (first.status_code, again.status_code, other.status_code) == (201, 201, 409)
    assert first.json() == again.json()
    assert [run.priority for run in Run.objects.all()] == [7]


@pytest.mark.parametrize("number", ["3e-4", "0.0003", "3E-04", "30e-05"])
def test_a_check_resolves_the_spec_and_queues_nothing(viewer, number):
    text = f"algorithm: PPO\nenv: Any-v0\nseeds: [0, 1]\nparams: {{learning_rate: {number}}}\nstop: {{env_steps: 1e6}}"
    checked = viewer.post("/api/v1/experiments/check/", text, "application/yaml").json()
    spec = checked["spec"]
    assert (checked["runs"], spec["params"]["learning_rate"], spec["stop"]["env_steps"]) == (2, 0.0003, 10**6)
    assert not Experiment.objects.exists()


def test_an_exponent_fits_a_later_stop(api, run):
    ingest(run, [Result(status=Status.SUCCEEDED)])
    resumed = api.post(f"/api/v1/runs/{run.pk}/resume/", '{"stop": {"env_steps": 1e6}}', "application/json").json()
    assert (resumed["status"], json.dumps(resumed["stop"]["env_steps"])) == ("queued", "1000000")


def test_the_cluster_shows_what_is_held_and_who_waits(api, queue_run, run):
    Cluster.objects.create(cpus=4, gpus=0, memory=10**9)
    early, urgent = queue_run(), queue_run()
    urgent.edit(priority=1)
    cluster = api.get("/api/v1/cluster/").json()
    assert [cluster[key] for key in ("up", "cpus", "used_cpus", "running", "queued")] == [True, 4, 1, 1, 2]
    assert [waiting["id"] for waiting in cluster["queue"]] == [urgent.pk, early.pk]


def test_healthz_follows_the_reconciler_and_needs_no_login(client, db, caplog):
    assert client.get("/healthz").status_code == 503
    cluster = Cluster.objects.create(cpus=1, gpus=0)
    assert client.get("/healthz").status_code == 200
    Cluster.objects.update(seen_at=cluster.seen_at - Cluster.STALE_AFTER)
    assert client.get("/healthz").status_code == 503
    assert caplog.messages == []


def test_the_schema_is_valid_and_the_migrations_are_current(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", f"--file={tmp_path / 'schema.yaml'}")
    call_command("makemigrations", "--check", "--dry-run")
    assert "/api/v1/runs/{id}/metrics/" in (tmp_path / "schema.yaml").read_text()


def test_the_docs_page_loads_only_our_own_files(api):
    links = re.findall(r'(?:src|href)="([^"]*)"', api.get("/api/v1/docs/").text)
    assert len(links) > 3 and api.options("/api/v1/docs/").status_code == 405
    assert [link for link in links if not finders.find(link.removeprefix("/static/").lstrip("/"))] == [
        "/api/v1/docs/?script="
    ]


def test_the_web_process_imports_no_trainer():
    script = "import sys, paceline_server.asgi; print({'torch', 'ray', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
