import json
import shutil
import statistics

import av
import onnxruntime
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import paceline
from tests.tiny_envs import env

ECHO = """
import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

class Echo(CartPoleEnv):
    '''One step, which pays the square of the episode's seed.'''

    def reset(self, *, seed=None, options=None):
        print("resetting")
        self.pay = (seed or 0) % 100
        return super().reset(seed=seed)

    def step(self, action):
        return super().step(action)[0], self.pay**2, True, False, {}

gymnasium.register("Echo-v0", Echo)
"""
BRIEF = {"algorithm": "a2c", "compile": False, "stop": {"iterations": 2}}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run's folder that has been moved, and whose env's file is gone."""
    project = tmp_path_factory.mktemp("project")
    (project / "echo.py").write_text(ECHO)
    paceline.train(BRIEF | {"env": "Echo-v0", "code": [project / "echo.py"]}, project / "run")
    moved = shutil.move(project / "run", tmp_path_factory.mktemp("moved"))
    shutil.rmtree(project)
    return moved


def test_eval_gives_students_interval_as_json_whatever_the_env_prints(paceline_command, trained):
    done = paceline_command("eval", trained, "--episodes=3", "--seed=1", "--json", "--trust-code")
    scores, margin = json.loads(done.stdout), 4.302653 * statistics.stdev([1, 4, 9]) / 3**0.5  # t(2) from a table.
    assert scores["returns"] == [1, 4, 9]
    assert scores["interval"] == pytest.approx([14 / 3 - margin, 14 / 3 + margin])


def test_one_episode_has_no_interval_and_can_be_filmed(paceline_command, trained, tmp_path):
    done = paceline_command("eval", trained, "-n1", "--seed=3", "--video=films/a.mp4", "--trust-code")
    assert done.stdout.startswith("Return 9 over 1 episode\n")
    with av.open(str(tmp_path / "films/a.mp4")) as video:
        assert len(list(video.decode())) == 2


def test_the_filmed_episode_is_cut_short_where_the_scored_one_is(paceline_command, tmp_path):
    folder = paceline.train(BRIEF | {"env": "CartPole-v1"}, tmp_path / "run").folder
    done = paceline_command("eval", folder, "-n1", "--max-steps=3", "--video=a.mp4")
    assert done.stdout.startswith("Return 3 ") and "return 3 in 3 steps" in done.stderr


def test_an_episode_that_never_ends_is_cut_short(tmp_path):
    policy = paceline.load_policy(paceline.train(BRIEF | {"env": env("Count", length=10**9)}, tmp_path).folder)
    scores = paceline.evaluate(policy, episodes=2, max_steps=7)
    assert (scores.returns, scores.cut_short, scores.interval) == ([7, 7], 2, (7, 7))


@pytest.mark.slow
def test_export_writes_a_file_and_prints_nothing_else(paceline_command, trained, tmp_path):
    done = paceline_command("export", trained, "--json")
    assert (json.loads(done.stdout)["path"], done.stderr) == ("policy.onnx", "")
    assert onnxruntime.InferenceSession(tmp_path / "policy.onnx").get_inputs()[0].shape == ["batch", 4]


def test_a_folders_reports_become_event_files_afterwards(paceline_command, trained, tmp_path):
    assert paceline_command("tensorboard", trained, "--out=board").returncode == 0
    (folder,) = (tmp_path / "board").iterdir()
    assert [one.step for one in EventAccumulator(str(folder)).Reload().Scalars("episode/length_mean")] == [128, 256]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "nowhere"], "nowhere is neither a folder nor a run's id"),
        (["eval", "."], "holds no checkpoint"),
        (["eval", "notes.txt"], "notes.txt"),
        (["eval", ".", "--video=a.gif"], "should end in .mp4"),
        (["export", ".", "--out=a.onnx", "--format=pt2"], "should end in .pt2"),
        (["runs"], "No server is running"),
        (["cancel", "-"], "is not a run's id"),
        (["resume", "1", "params.gamma=1"], "a resume changes only stop"),
    ],
)
def test_bad_input_gives_status_2_and_one_line(paceline_command, arguments, message, tmp_path):
    (tmp_path / "notes.txt").write_text("not a policy")
    done = paceline_command(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert message in done.stderr
