"""The server as it is deployed: separate processes on Postgres, Redis and a Ray cluster that is not its own."""

import json
import re

import pytest
from websockets.sync.client import connect

from benchmarks.served import PATIENCE_SECONDS, eventually
from paceline.dispatch import cluster
from tests import throwaway
from tests.server.deployment import LASTING, Deployment
from tests.server.live import SHORT, curve, ended, until

pytestmark = pytest.mark.slow

LONGER = SHORT | {"stop": {"env_steps": 12_000}, "checkpoint": {"every_seconds": 0.3, "keep": 1}}


@pytest.fixture(scope="module")
def new_database():
    with throwaway.postgres() as new_database:
        yield new_database


@pytest.fixture(scope="module")
def deployment(new_database, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("production"), f"127.0.0.1:{throwaway.free_port()}"
    with throwaway.redis() as redis, cluster.start_head(folder / "outside", listen=address, cpus=1) as head:
        head.wait_until_ready()
        env = {
            "PACELINE_DATABASE_URL": new_database(),
            "PACELINE_REDIS_URL": redis,
            "PACELINE_RAY_ADDRESS": address,
            "RAY_AUTH_TOKEN_PATH": str(head.folder / cluster.TOKEN_FILE),
        }
        with Deployment(folder / "data", env) as deployment:
            yield deployment


@pytest.fixture(scope="module")
def undisturbed(deployment):
    run = ended(deployment, deployment.submit(LONGER))
    assert (run["status"], run["epoch"]) == ("succeeded", 1), run["reason"]
    return run["weights_sha256"], curve(deployment, run["id"])


def in_mid_run(deployment):
    run_id = deployment.submit(LONGER)
    until(deployment, run_id, lambda run: run["env_steps"] > 2500)
    return run_id


def assert_ends_undisturbed(server, run_id, undisturbed):
    run = ended(server, run_id)
    assert run["status"] == "succeeded" and run["epoch"] > 1, run["reason"]
    assert (run["weights_sha256"], curve(server, run_id)) == undisturbed


def watch(deployment, run_id, headers):
    url = f"{deployment.url.replace('http', 'ws')}/ws/runs/{run_id}/"
    return connect(url, additional_headers=headers, proxy=None, open_timeout=PATIENCE_SECONDS)


def test_a_submitted_run_streams_its_reports_and_its_buffer_to_the_end(deployment):
    run_id, messages = deployment.submit(SHORT), []
    with watch(deployment, run_id, deployment.headers) as socket:
        while not messages or messages[-1].get("status") not in ("succeeded", "failed"):
            messages.append(json.loads(socket.recv(PATIENCE_SECONDS)))
    reports = [report for message in messages for report in message.get("reports", [])]
    assert messages[-1]["status"] == "succeeded" and reports[-1]["env_steps"] == 3000
    assert [report["seq"] for report in reports] == list(range(1, len(reports) + 1))
    assert "buffer" in {message["type"] for message in messages}
    assert deployment.api.get("/cluster/").json()["cpus"] > 1
    assert (deployment.folder / "paceline.sqlite3").stat().st_size == 0
    assert not list((deployment.folder / "broker").iterdir())


def test_every_health_check_passes_and_one_fails_without_its_process(deployment):
    assert all(map(deployment.is_healthy, LASTING))
    deployment.kill("web")
    assert not deployment.is_healthy("web")
    deployment.start("web")
    eventually(deployment.is_up)
    assert re.fullmatch(rf"{deployment.url}/login/\w+", deployment.token("--link"))


def test_a_run_survives_kill_9_of_every_process(deployment, undisturbed):
    run_id = in_mid_run(deployment)
    deployment.kill(*LASTING)
    deployment.start(*LASTING)
    assert_ends_undisturbed(deployment, run_id, undisturbed)


def test_the_clients_of_a_killed_ray_node_exit_so_that_they_are_started_again(deployment, undisturbed):
    run_id = in_mid_run(deployment)
    deployment.kill("ray")
    deployment.start("ray")
    for name in ("worker", "reconciler"):
        deployment.processes[name].wait(30)
        deployment.start(name)
    assert_ends_undisturbed(deployment, run_id, undisturbed)


def test_a_backup_from_mid_run_goes_on_along_the_same_curve_elsewhere(deployment, new_database, tmp_path):
    run_id = deployment.submit(LONGER | {"stop": {"env_steps": 10**9}})
    until(deployment, run_id, lambda run: run["env_steps"] > 2500)
    deployment.paceline("backup", tmp_path / "backup")
    deployment.api.post(f"/runs/{run_id}/cancel/").raise_for_status()
    original = ended(deployment, run_id) and curve(deployment, run_id)

    elsewhere = {name: "" for name in deployment.env if name.startswith("PACELINE_")}
    with throwaway.redis() as redis:
        elsewhere |= {"PACELINE_DATABASE_URL": new_database(), "PACELINE_REDIS_URL": redis}
        restored = Deployment(tmp_path / "data", elsewhere)
        restored.paceline("restore", tmp_path / "backup")
        with restored:
            assert restored.api.get("/account/", headers=deployment.headers).is_success
            run = until(restored, run_id, lambda run: run["epoch"] > 1 and run["env_steps"] > original[-1][1])
            assert any("goes on from step" in notice for notice in run["notices"])
            assert curve(restored, run_id)[: len(original) - 1] == original[:-1]
