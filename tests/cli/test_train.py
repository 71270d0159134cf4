import json
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "paceline"]
CHATTY = """
import multiprocessing, time
import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

print("registering")

class Chatty(CartPoleEnv):
    def __init__(self, broken=False):
        super().__init__()
        self.broken = broken

    def step(self, action):
        print("stepping")
        return 1 / 0 if self.broken else super().step(action)

class Forking(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(1000,))
        self.child.start()

    def close(self):
        self.child.terminate()
        self.child.join()

gymnasium.register("Forking-v0", Forking)
gymnasium.register("Chatty-v0", Chatty)
"""


@pytest.fixture
def paceline(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/chatty.py").write_text(CHATTY)
    (tmp_path / "project/spec.yaml").write_text(
        "algorithm: a2c\nenv: Chatty-v0\ncode: [chatty.py]\nstop: {iterations: 3}"
    )
    return lambda *arguments: subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)


def test_json_output_is_reports_and_then_the_result_whatever_the_env_prints(paceline, tmp_path):
    done = paceline("train", "project/spec.yaml", "stop.iterations=2e0", "--json")
    *reports, result = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 0
    assert [report["seq"] for report in reports] == [1, 2]
    assert (result["status"], result["iterations"]) == ("succeeded", 2)
    assert [tmp_path / result["folder"]] == list(tmp_path.glob("runs/*"))


def test_an_env_that_raises_gives_status_1_and_its_traceback(paceline):
    done = paceline("train", "project/spec.yaml", "env.kwargs.broken=true")
    assert done.returncode == 1
    assert "chatty.py" in done.stderr
    assert "ZeroDivisionError" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "project/spec.yaml", "params.gama=1"], "params.gama: unknown key for a2c. Did you mean gamma?"),
        (["train", "project/spec.yaml", "algorithm=td3"], "env: td3 needs bounded continuous actions"),
        (["train", "project/spec.yaml", "seed"], "seed: should be key.path=value"),
        (["train", "project/spec.yaml", "--resume"], "out: is needed to resume"),
        (["train", "project/spec.yaml", "--out", "project/chatty.py"], "out: cannot make the folder"),
        (["validate", "missing.yaml"], "missing.yaml: No such file"),
    ],
)
def test_bad_input_gives_status_2_and_starts_nothing(paceline, arguments, message, tmp_path):
    done = paceline(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "runs").exists()


def test_an_env_can_end_the_child_that_it_forked(paceline):
    assert paceline("train", "project/spec.yaml", "env=Forking-v0", "num_envs=1").returncode == 0


def test_validate_prints_the_resolved_spec(paceline):
    assert json.loads(paceline("validate", "project/spec.yaml", "--json").stdout)["params"]["gamma"] == 0.99


def test_ctrl_c_takes_a_checkpoint_from_which_the_run_resumes(paceline, tmp_path):
    arguments = ["train", "project/spec.yaml", "env=CartPole-v1", "compile=false", "--out", "run", "--json"]
    with subprocess.Popen(
        [*COMMAND, *arguments, "stop.iterations=1e9"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        paused = json.loads(process.stdout.readlines()[-1])
    assert (process.returncode, paused["status"]) == (130, "paused")
    resumed = paceline(*arguments, f"stop.iterations={paused['iterations'] + 1}", "--resume")
    assert [json.loads(line)["env_steps"] for line in resumed.stdout.splitlines()] == [paused["env_steps"] + 128] * 2
