"""Pausing, resuming, forking, halving and logs, through a real `paceline up`."""

import pytest
import torch

import paceline
from benchmarks.served import eventually
from tests.server.live import ENDLESS, SHORT, curve, ended, is_gone, noted_process, submit_awkward, until


def post(server, run_id, verb, **body):
    return server.api.post(f"/runs/{run_id}/{verb}/", json=body)


def log_of(server, run_id, *lines):
    """Return the run's log once it has these lines."""

    def probe():
        text = server.api.get(f"/runs/{run_id}/logs/").json()["text"]
        return text if all(line in text for line in lines) else None

    return eventually(probe)


def test_a_paused_run_holds_nothing_and_goes_on_to_the_weights_of_one_that_never_paused(server, tmp_path):
    run_id = submit_awkward(server, ENDLESS, trick="print", note=str(tmp_path / "pid"))
    trainer = noted_process(tmp_path / "pid")
    post(server, run_id, "pause")
    paused = until(server, run_id, lambda run: run["status"] == "paused")
    assert eventually(lambda: is_gone(trainer))
    assert (server.api.get("/cluster/").json()["used_cpus"], paused["pause_requested"]) == (0, False)
    assert paused["environment"]["versions"]["torch"] == torch.__version__
    assert paused["environment"]["hardware"]["device"] == "cpu"
    log_of(server, run_id, "to stdout: café\n", "to stderr\n", "from a child\n", "] paused\n")

    stop = {"env_steps": paused["env_steps"] + 2000}
    assert post(server, run_id, "resume", stop=stop).json()["status"] in ("queued", "running")
    run = ended(server, run_id)
    straight = paceline.train(SHORT | {"stop": stop}, out=tmp_path / "run")
    assert (run["status"], run["epoch"], run["weights_sha256"]) == ("succeeded", 2, straight.weights_sha256)


@pytest.mark.slow
def test_a_fork_and_an_extension_go_on_from_the_end_and_outlive_each_other(server):
    parent = ended(server, server.submit(SHORT))["id"]
    history = curve(server, parent)
    same, frozen = (
        post(server, parent, "fork", changes=changes).raise_for_status().json()["runs"][0]["id"]
        for changes in ({}, {"params.learning_rate": 0})
    )
    before = server.run(parent)["weights_sha256"]
    post(server, parent, "resume", stop={"env_steps": 6000}).raise_for_status()
    extended, whole = ended(server, parent)["weights_sha256"], curve(server, parent)
    assert server.api.delete(f"/runs/{parent}/").status_code == 204
    assert not (server.folder / "runs" / str(parent)).exists()
    assert [ended(server, one)["weights_sha256"] for one in (same, frozen)] == [extended, before]
    assert (extended != before, curve(server, same)) == (True, whole)
    assert curve(server, frozen)[: len(history)] == history


@pytest.mark.slow
def test_halving_stops_the_poor_setting_and_the_other_ends_as_it_would_alone(server, tmp_path):
    search = {"halving": {"factor": 2, "metric": "optimizer/learning_rate", "goal": "min"}}
    first = server.submit(SHORT | {"sweep": {"params.learning_rate": [0.01, 0.001]}, "search": search})
    stopped, kept = ended(server, first), ended(server, first + 1)
    assert (stopped["status"], stopped["env_steps"] <= 1500) == ("cancelled", True)
    assert stopped["reason"].startswith("Stopped by successive halving at 1,500 env steps")
    alone = paceline.train(SHORT | {"params": {"learning_rate": 0.001}}, out=tmp_path)
    assert (kept["status"], kept["weights_sha256"], kept["notices"]) == ("succeeded", alone.weights_sha256, [])


@pytest.mark.slow
def test_what_a_rollout_worker_prints_is_in_the_log(server):
    run_id = submit_awkward(
        server, SHORT | {"algorithm": "ppo", "num_envs": 1, "workers": {"rollout": 1}}, trick="print"
    )
    assert ended(server, run_id)["status"] == "succeeded"
    assert log_of(server, run_id, "] succeeded\n").count("to stdout: café\n") == 1
