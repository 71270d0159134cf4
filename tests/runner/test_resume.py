import json
import subprocess
import sys
import threading

import pytest

import paceline
from paceline.local import prepare
from paceline.runner import run
from paceline.spec import SpecError, parse_spec
from paceline.spec.events import Checkpoint, Report
from tests.tiny_envs import env

FALLING = {"learning_rate": {"start": 1e-3, "end": 1e-4, "steps": 300}}
REPLAY = FALLING | {"learning_starts": 20, "batch_size": 16}
BASE = {"compile": False, "network": {"hidden": [16]}, "normalize": {"observations": True, "rewards": True}}
SPECS = {
    "ppo": {"env": "CartPole-v1", "params": FALLING | {"rollout_length": 2, "epochs": 2, "minibatch_size": 6}},
    "pg": {"env": "Pendulum-v1", "num_envs": 2, "params": FALLING | {"rollout_length": 7}},
    "a2c": {"env": env("Recall"), "network": {"memory": "lstm"}, "params": FALLING | {"rollout_length": 3}},
    "dqn": {"env": "CartPole-v1", "params": REPLAY | {"target_update_every": 50}, "buffer": {"size": 100}},
    "simple_q": {
        "env": env("Match", observations="image"),
        "params": REPLAY,
        "buffer": {"middleware": [{"use_time_check": {"max_use": 6}}, {"staleness_check": {"max_staleness": 9}}]},
    },
    "ddpg": {"env": "Pendulum-v1", "params": REPLAY | {"train_every": 7, "n_step": 3}},
    "td3": {"env": "Pendulum-v1", "params": REPLAY | {"train_every": 3}, "num_envs": 2},
    "sac": {"env": "Pendulum-v1", "params": REPLAY, "evaluation": {"every_steps": 30, "episodes": 1}},
    "ppo tuned": {
        "env": "Pendulum-v1",
        "params": {"rollout_length": 2, "epochs": 2, "state_dependent_noise": True, "optimizer": "rmsprop_tf"}
        | {"kl_coef": 1, "kl_target": 1e-4},
    },
    "ddpg drifting": {"env": "Pendulum-v1", "params": REPLAY | {"noise_type": "ornstein_uhlenbeck"}},
    "sac episodic": {
        "env": {"id": "Pendulum-v1", "kwargs": {"max_episode_steps": 2}},
        "params": REPLAY | {"train_every_episodes": 1, "updates_after_episodes": 1, "state_dependent_noise": True},
    },
}


def spec(case, iterations, **more):
    return BASE | SPECS.get(case, {}) | {"algorithm": case.split()[0], "stop": {"iterations": iterations}} | more


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """A folder with the first half of each run, trained in another process."""
    folder = tmp_path_factory.mktemp("halves")
    script = "import json, sys, paceline\nfor out, spec in json.load(sys.stdin).items(): paceline.train(spec, out)"
    specs = json.dumps({str(folder / algorithm): spec(algorithm, 37) for algorithm in SPECS})
    subprocess.run([sys.executable, "-c", script], input=specs, text=True, check=True)
    return folder


@pytest.mark.parametrize("algorithm", SPECS)
def test_n_iterations_and_n_more_in_a_new_process_give_the_weights_of_2n(algorithm, halves, tmp_path):
    assert (halves / algorithm / "result.json").exists()
    whole = paceline.train(spec(algorithm, 74), tmp_path)
    resumed = paceline.train(spec(algorithm, 74), halves / algorithm, resume=True)
    assert (resumed.status, resumed.reproducible, resumed.iterations) == ("succeeded", True, 74)
    assert (resumed.weights_sha256, resumed.env_steps) == (whole.weights_sha256, whole.env_steps)


def test_a_run_with_remote_workers_resumes_exactly_too(tmp_path):
    remote = {"workers": {"rollout": 2}, "num_envs": 2}
    whole = paceline.train(spec("ppo", 20, **remote), tmp_path / "whole")
    paceline.train(spec("ppo", 9, **remote), tmp_path / "parts")
    resumed = paceline.train(spec("ppo", 20, **remote), tmp_path / "parts", resume=True)
    assert (resumed.weights_sha256, resumed.env_steps) == (whole.weights_sha256, 20 * 2 * 2 * 2)


def test_the_seed_decides_the_weights(tmp_path):
    first, again, other = (paceline.train(spec("dqn", 20, seed=s), tmp_path / str(i)) for i, s in enumerate([1, 1, 2]))
    assert first.weights_sha256 == again.weights_sha256 != other.weights_sha256


def saved_reports(folder):
    reports = [json.loads(line) for line in (folder / "reports.jsonl").read_text().splitlines()]
    untimed = [{k: v for k, v in report["metrics"].items() if not k.startswith("time/")} for report in reports]
    return [(report["seq"], report["iteration"]) for report in reports], untimed


def test_pausing_and_crashing_leave_the_reports_of_an_undisturbed_run(tmp_path):
    settings = spec("dqn", 100)
    whole, interrupt = paceline.train(settings, tmp_path / "whole"), threading.Event()
    for event in run(parse_spec(settings), tmp_path / "parts", interrupt=interrupt):
        if isinstance(event, Report) and event.iteration > 20:
            interrupt.set()
        if isinstance(event, Checkpoint):
            checkpoint = event
    assert event.status == "paused"
    events = run(parse_spec(settings), tmp_path / "parts", checkpoint.name)
    next(event for event in events if isinstance(event, Report) and event.iteration > 60)
    events.close()
    assert paceline.train(settings, tmp_path / "parts", resume=True).weights_sha256 == whole.weights_sha256
    assert saved_reports(tmp_path / "parts") == saved_reports(tmp_path / "whole")


def test_resuming_a_finished_run_changes_nothing(tmp_path):
    assert paceline.train(spec("ppo", 3), tmp_path) == paceline.train(spec("ppo", 3), tmp_path, resume=True)


@pytest.mark.parametrize(
    ("algorithm", "settings", "notice"),
    [
        ("dqn", env("Unrepeatable", length=1000), "could not be restored exactly"),
        ("apex", env("Count"), "asynchronous"),
    ],
)
def test_where_a_resume_cannot_be_exact_the_record_says_so_and_the_rest_returns(algorithm, settings, notice, tmp_path):
    first = paceline.train(spec(algorithm, 10, env=settings, params=REPLAY), tmp_path)
    resumed = paceline.train(spec(algorithm, 11, env=settings, params=REPLAY), tmp_path, resume=True)
    assert not resumed.reproducible
    assert notice in json.loads((tmp_path / "result.json").read_text())["notices"][0]
    assert resumed.updates > first.updates > 0
    assert resumed.metrics["buffer/size"] > first.metrics["buffer/size"]
    assert resumed.metrics["optimizer/learning_rate"] < 1e-3


def test_a_run_is_never_overwritten_or_resumed_as_another(tmp_path):
    first = paceline.train(spec("ppo", 2), tmp_path)
    with pytest.raises(SpecError, match="already holds a run"):
        paceline.train(spec("ppo", 2), tmp_path)
    with pytest.raises(SpecError, match=r"network\.hidden: was \[16\] when the run began"):
        paceline.train(spec("ppo", 4, network={"hidden": [8]}), tmp_path, resume=True)
    assert json.loads((tmp_path / "result.json").read_text())["weights_sha256"] == first.weights_sha256


def test_an_env_with_global_randomness_and_a_lasting_counter_resumes_exactly(tmp_path):
    whole = paceline.train(spec("ppo", 8, env=env("Careless")), tmp_path / "whole")
    paceline.train(spec("ppo", 4, env=env("Careless")), tmp_path / "parts")
    resumed = paceline.train(spec("ppo", 8, env=env("Careless")), tmp_path / "parts", resume=True)
    assert (resumed.weights_sha256, resumed.reproducible) == (whole.weights_sha256, True)


def test_of_two_runs_checked_for_one_folder_the_second_is_refused(tmp_path):
    (first,), (second,) = (prepare(parse_spec(spec("ppo", n)), tmp_path, resume=False) for n in (3, 1))
    first.train(print)
    with pytest.raises(SpecError, match="already holds a run"):
        second.train(print)
    assert json.loads((tmp_path / "result.json").read_text())["iterations"] == 3


def test_a_damaged_run_json_is_named(tmp_path):
    (tmp_path / "run.json").write_text("algorithm: ppo")
    with pytest.raises(SpecError, match=r"run\.json is not a run's resolved spec"):
        paceline.train({"algorithm": "ppo", "env": "CartPole-v1"}, tmp_path, resume=True)
