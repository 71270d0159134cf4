import json
import os
import pty
import signal
import subprocess

import pytest

from benchmarks.served import PACELINE, eventually
from tests.server.live import ENDLESS, SHORT, ended, until

BROKEN = """
import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

class Broken(CartPoleEnv):
    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps > 100:
            print("about to break \\x1b[2J")
            raise ZeroDivisionError("the wheel came off")
        return super().step(action)

gymnasium.register("Broken-v0", Broken)
"""


@pytest.fixture
def paceline(paceline_command, server, monkeypatch, tmp_path):
    monkeypatch.setenv("PACELINE_DATA_DIR", str(server.folder))
    (tmp_path / "spec.json").write_text(json.dumps(SHORT))
    return paceline_command


def test_a_submission_is_watched_as_json_listed_and_deleted(paceline, server):
    done = paceline("submit", "spec.json", "name=\x1b[31mred", "--tag=listed", "--watch", "--json")
    submitted, *reports, run = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, run["status"], run["id"]) == (0, "succeeded", submitted["runs"][0]["id"])
    assert [report["seq"] for report in reports] == list(range(1, run["seq"] + 1))

    _, row = paceline("runs", "--tag=listed").stdout.splitlines()
    assert row.split()[:4] == [str(run["id"]), "succeeded", "dqn", f"{run['env_steps']:,}"]
    assert row.endswith("\ufffd[31mred")
    refused = paceline("pause", "latest")
    assert (refused.returncode, "succeeded" in refused.stderr) == (2, True)
    assert paceline("delete", run["id"]).returncode == 0
    assert json.loads(paceline("runs", "--tag=listed", "--json").stdout) == []


def test_another_server_is_named_by_two_variables(paceline_command, server, monkeypatch):
    monkeypatch.setenv("PACELINE_URL", server.url)
    monkeypatch.setenv("PACELINE_TOKEN", "wrong")
    refused = paceline_command("runs")
    assert (refused.returncode, "Unknown token" in refused.stderr) == (2, True)
    monkeypatch.setenv("PACELINE_TOKEN", server.headers["Authorization"].split()[1])
    assert paceline_command("runs").stdout.startswith("ID")


@pytest.mark.slow
def test_a_failed_run_gives_status_1_with_its_reason_and_log(paceline, tmp_path):
    (tmp_path / "broken.py").write_text(BROKEN)
    done = paceline("submit", "spec.json", "code=[broken.py]", "env=Broken-v0", "--watch")
    assert (done.returncode, "ZeroDivisionError: the wheel came off" in done.stderr) == (1, True)
    assert eventually(lambda: "about to break \ufffd[2J" in paceline("logs", "latest", "--follow").stdout)


@pytest.mark.slow
def test_ctrl_c_leaves_a_watched_run_to_be_paused_extended_and_forked(paceline, server):
    run_id, (screen, terminal) = server.submit(ENDLESS), pty.openpty()
    with subprocess.Popen([PACELINE, "watch"], stderr=terminal, env=os.environ | {"TERM": "xterm"}) as watching:
        os.close(terminal)
        drawn = b""
        while b"steps/s" not in drawn:
            drawn += os.read(screen, 4096)
        watching.send_signal(signal.SIGINT)
    os.close(screen)
    assert (watching.returncode, server.run(run_id)["status"]) == (130, "running")

    assert paceline("pause", run_id).returncode == 0
    stop = until(server, run_id, lambda run: run["status"] == "paused")["env_steps"] + 200
    assert "succeeded after" in paceline("resume", run_id, f"stop.env_steps={stop}", "--watch").stdout
    (fork,) = json.loads(paceline("fork", run_id, "stop.env_steps=1e9", "--json").stdout)["runs"]
    assert paceline("cancel", fork["id"]).returncode == 0
    assert ended(server, fork["id"])["status"] == "cancelled"
