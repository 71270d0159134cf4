"""Runs through a real `paceline up`: Celery, Ray and all."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import paceline
from benchmarks.served import PACELINE, eventually
from tests.server.live import (
    ENDLESS,
    SHORT,
    curve,
    ended,
    is_gone,
    noted_process,
    submit_awkward,
    until,
    workers_of,
)

LAUNCH = "paceline_server.experiments.tasks.launch"
LONGER = SHORT | {"stop": {"env_steps": 12_000}, "checkpoint": {"every_seconds": 0.5}}


def cancel(server, run_id):
    server.api.post(f"/runs/{run_id}/cancel/")
    return ended(server, run_id)


def test_a_served_run_gives_the_weights_that_the_library_does(server, tmp_path):
    run_id = server.submit(SHORT)
    bare = paceline.train(SHORT, out=tmp_path / "run")
    run = ended(server, run_id)
    assert (run["status"], run["env_steps"], run["weights_sha256"]) == ("succeeded", 3000, bare.weights_sha256)
    assert server.api.get(f"/runs/{run_id}/buffer/").json()["pushed"] > 2900


def test_a_language_model_trains_on_an_uploaded_dataset_and_its_samples_are_served(server, grpo):
    spec = grpo(evaluation={"every_steps": 2})
    dataset = Path(spec["dataset"])
    dataset.write_text(dataset.read_text() + " " * 5 * 2**20)  # More than any other request may hold.
    run = ended(server, server.submit(spec | {"dataset": dataset.name}, datasets=[dataset]))
    assert (run["status"], run["subject"], run["iterations"]) == ("succeeded", "llama0", 2), run["reason"]
    samples = server.api.get(f"/runs/{run['id']}/samples/").json()["results"]
    assert [one["seq"] for one in samples] == [1, 2, 3]
    groups = [group for one in samples for group in one["groups"]]
    assert {(group["held_out"], len(group["completions"])) for group in groups} == {(True, 1), (False, 6)}
    for group in groups:
        assert group["rewards"] == [float("a" in completion) for completion in group["completions"]]


def test_uploaded_code_trains_on_rollout_workers_and_each_reports_its_steps(server):
    run = ended(server, submit_awkward(server, SHORT | {"algorithm": "ppo", "workers": {"rollout": 2}}))
    assert run["status"] == "succeeded"
    assert [run["worker_totals"][f"dispatch/rollout_{rank}/rows"] for rank in (0, 1)] == [run["env_steps"] / 2] * 2


@pytest.mark.slow
@pytest.mark.parametrize("workers", [{"rollout": 2}, {"learners": 2}])
def test_cancel_ends_a_runs_workers(server, workers):
    run_id = submit_awkward(server, ENDLESS | {"algorithm": "ppo", "workers": workers})
    until(server, run_id, lambda run: run["seq"] > 1)
    processes = workers_of(server)
    assert len(processes) == 2
    run = cancel(server, run_id)
    assert (run["status"], run["epoch"], run["reason"]) == ("cancelled", 1, "")
    assert eventually(lambda: all(map(is_gone, processes)))


@pytest.mark.slow
def test_a_run_that_reserved_no_gpu_sees_none(server, tmp_path):
    code = tmp_path / "peek.py"
    code.write_text(f"import os; open({str(tmp_path / 'seen')!r}, 'w').write(repr(os.getenv('CUDA_VISIBLE_DEVICES')))")
    ended(server, server.submit(SHORT | {"code": [code.name], "stop": {"env_steps": 10}}, [code]))
    assert (tmp_path / "seen").read_text() == "''"


def test_an_env_that_raises_fails_its_run_with_the_traceback(server):
    run = ended(server, submit_awkward(server, SHORT, trick="raise", at=50))
    assert run["status"] == "failed"
    assert "snapped" in run["reason"].partition("\n")[0]
    assert "awkward_envs.py" in run["reason"]


def test_a_diverged_run_says_so(server):
    run = ended(server, server.submit(SHORT | {"params": {"learning_rate": 1e25}}))
    assert run["status"] == "failed"
    assert "diverged" in run["reason"]


def test_the_children_of_an_env_end_with_its_run(server, tmp_path):
    run_id = submit_awkward(server, SHORT, trick="fork", note=str(tmp_path / "pid"))
    child = noted_process(tmp_path / "pid")
    assert ended(server, run_id)["status"] == "succeeded"
    assert eventually(lambda: is_gone(child))


def test_cancel_ends_a_run_whose_env_is_stuck(server, tmp_path):
    run_id = submit_awkward(server, ENDLESS, trick="hang", at=2000, note=str(tmp_path / "pid"))
    trainer = noted_process(tmp_path / "pid")
    assert cancel(server, run_id)["status"] == "cancelled"
    assert eventually(lambda: is_gone(trainer))


def test_the_same_launch_task_twice_starts_one_trainer(server):
    run_id = server.submit(ENDLESS)
    send = f"from paceline_server.celery import app; app.send_task('{LAUNCH}', ({run_id}, 0))\n"
    subprocess.run([sys.executable, "-c", send * 2], env=os.environ | {"PACELINE_DATA_DIR": server.folder}, check=True)
    eventually(lambda: not list((server.folder / "broker").glob("*.msg")))
    until(server, run_id, lambda run: run["seq"] > 3)
    run = cancel(server, run_id)
    assert (run["status"], run["epoch"], run["notices"]) == ("cancelled", 1, [])


def test_a_killed_trainer_resumes_to_the_curve_and_weights_of_an_undisturbed_run(server, tmp_path):
    undisturbed = submit_awkward(server, LONGER)
    killed = submit_awkward(server, LONGER, at=6000, note=str(tmp_path / "pid"))
    noted_process(tmp_path / "pid").kill()
    expected, run = ended(server, undisturbed), ended(server, killed)
    assert (run["status"], run["epoch"], run["weights_sha256"]) == ("succeeded", 2, expected["weights_sha256"])
    assert "goes on from step" in run["notices"][0]
    assert curve(server, killed) == curve(server, undisturbed)


@pytest.mark.slow
def test_a_trainer_that_keeps_crashing_fails_its_run(server):
    run = ended(server, submit_awkward(server, SHORT, trick="crash"))
    assert (run["status"], run["epoch"]) == ("failed", 3)
    assert run["reason"].startswith("The trainer was lost 3 times")
    assert server.api.get(f"/runs/{run['id']}/logs/").json()["text"].count("Segmentation fault") >= 3


@pytest.mark.slow
def test_cancel_does_not_wait_for_the_compiler(server):
    # A shape that no cache holds.
    run_id = server.submit(ENDLESS | {"compile": True, "network": {"hidden": [7 + byte for byte in os.urandom(3)]}})
    until(server, run_id, lambda run: run["phase"] == "compiling")
    run = cancel(server, run_id)
    assert (run["status"], run["compiled"], run["updates"]) == ("cancelled", False, 0)


def test_an_oversized_request_is_refused_unread(server):
    response = server.api.post("/experiments/", content=b"#" * 5 * 2**20)
    assert (response.status_code, response.json()) == (413, {"detail": "The request is larger than 4 MiB."})
    assert server.api.post("/runs/1/cancel/", files={"dataset": b"#" * 5 * 2**20}).status_code == 413
    large = {"files": {"dataset": b"#" * 5 * 2**20}, "headers": {"Authorization": "Bearer wrong"}}
    assert "before a large upload" in server.api.post("/experiments/", **large).json()["detail"]
    assert server.api.post("/experiments/", content=iter([b"#"])).status_code == 411


def test_a_second_server_on_one_folder_or_port_is_a_plain_error(server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for folder, port, cause in [(server.folder, 0, "already running"), (tmp_path, busy.getsockname()[1], "in use")]:
            command = [PACELINE, "up", f"--data-dir={folder}", f"--port={port}"]
            up = subprocess.run(command, capture_output=True, text=True)
            assert (up.returncode, up.stderr.count("\n")) == (2, 1)
            assert cause in up.stderr
