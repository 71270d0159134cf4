import json
import pickle
import random
from fnmatch import fnmatch

import numpy as np
import pytest
import torch

import paceline
from paceline.data.archive import load_tree, save_tree
from paceline.runner.evaluation import evaluate
from paceline.spec.defaults import PROFILES
from paceline.spec.events import BufferStats, Checkpoint, Report
from paceline.spec.metrics import METRICS
from tests.tiny_envs import env, greedy_return


def train(out, algorithm="ppo", resume=False, **settings):
    events = []
    spec = {"algorithm": algorithm, "env": "CartPole-v1", "compile": False, "network": {"hidden": [16]}} | settings
    return paceline.train(spec, out, resume, events.append), events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


@pytest.mark.parametrize("algorithm", PROFILES)
def test_one_iteration_holds_an_update_and_every_metric_is_explained(algorithm, tmp_path):
    profile = PROFILES[algorithm]
    params = {"learning_starts": 0, "n_step": 5} if "n_step" in profile.params.model_fields else {}
    name = "CartPole-v1" if "discrete" in profile.actions else "Pendulum-v1"
    result, _ = train(tmp_path, algorithm, env=name, params=params, stop={"iterations": 1})
    assert (result.status, result.iterations) == ("succeeded", 1)
    assert result.updates >= 1
    assert all(any(fnmatch(name, pattern) for pattern in METRICS) for name in result.metrics)
    assert None not in [value for key, value in result.metrics.items() if not key.startswith("episode/")]


def test_reports_are_numbered_and_the_last_is_the_result(tmp_path):
    result, events = train(tmp_path, "dqn", params={"learning_starts": 100}, stop={"env_steps": 400})
    reports = only(Report, events)
    assert [report.seq for report in reports] == list(range(1, len(reports) + 1))
    assert [stats.size for stats in only(BufferStats, events)] == [report.metrics["buffer/size"] for report in reports]
    assert (reports[-1].env_steps, reports[-1].metrics) == (400, result.metrics)
    assert result.updates == (400 - 100) // 4 + 1


def test_more_envs_keep_the_ratio_of_updates_to_steps(tmp_path):
    result, _ = train(tmp_path, "dqn", num_envs=10, params={"learning_starts": 0, "n_step": 1}, stop={"env_steps": 200})
    assert result.updates == 200 // 4


def test_a_return_stops_the_run_only_once_there_are_twenty_episodes(tmp_path):
    result, _ = train(tmp_path, "simple_q", env=env("Count", length=4), stop={"episode_return": 4, "env_steps": 999})
    assert (result.env_steps, result.metrics["episode/return_mean"]) == (20 * 4, 4)


def test_seconds_stop_a_run(tmp_path):
    result, _ = train(tmp_path, stop={"seconds": 0.2})
    assert result.status == "succeeded"
    assert result.train_seconds >= 0.2


def test_evaluation_changes_nothing_in_training_and_picks_the_best_policy(tmp_path):
    settings = {
        "env": env("Match", observations="offset"),
        "params": {"rollout_length": 8},
        "stop": {"env_steps": 1280},
    }
    plain, _ = train(tmp_path / "plain", **settings)
    evaluated, events = train(tmp_path / "evaluated", evaluation={"every_steps": 256}, **settings)
    assert evaluated.weights_sha256 == plain.weights_sha256
    scores = {
        r.env_steps: r.metrics["eval/return_mean"] for r in only(Report, events) if "eval/return_mean" in r.metrics
    }
    assert list(scores) == [256, 512, 768, 1024, 1280]
    assert greedy_return(paceline.load_policy(tmp_path / "evaluated", best=True)) == max(scores.values()) == 1


def test_the_best_policy_outlives_a_collapse(tmp_path):
    wrecking = {"learning_rate": 0.1, "rollout_length": 8, "entropy_coef": {"start": 0, "end": 100, "steps": 20_000}}
    result, events = train(tmp_path, "a2c", params=wrecking, evaluation={"every_steps": 128}, stop={"env_steps": 2560})
    best = max(report.metrics.get("eval/return_mean", 0) for report in only(Report, events))
    assert evaluate(paceline.load_policy(tmp_path, best=True))["eval/return_mean"] == best
    assert evaluate(paceline.load_policy(tmp_path))["eval/return_mean"] == result.metrics["eval/return_mean"] < best


def test_the_newest_checkpoints_are_kept_and_only_the_last_has_the_buffer(tmp_path):
    for iterations in (2, 4, 6, 8):
        _, events = train(tmp_path, "dqn", resume=True, stop={"iterations": iterations}, checkpoint={"keep": 2})
    older, newest = sorted((tmp_path / "checkpoints").iterdir())
    assert newest.name == only(Checkpoint, events)[-1].name
    assert [(folder / "buffer.safetensors").exists() for folder in (older, newest)] == [False, True]


def test_loading_a_policy_neither_unpickles_nor_runs_the_specs_code(tmp_path, monkeypatch):
    code = tmp_path / "my_env.py"
    code.write_text("import gymnasium\ngymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:PendulumEnv')")
    train(tmp_path / "run", env="Mine-v0", code=[code], stop={"iterations": 1})
    code.write_text("raise SystemExit")
    for module, name in ((pickle, "load"), (pickle, "loads"), (pickle, "Unpickler"), (torch, "load")):
        monkeypatch.delattr(module, name)
    action = paceline.load_policy(tmp_path / "run").act([1.0, 0.0, 0.0])
    assert (action.shape, action.dtype) == ((1,), np.float32)


def test_a_policy_from_a_later_format_is_refused_by_name(tmp_path):
    train(tmp_path, stop={"iterations": 1})
    path = max(tmp_path.glob("checkpoints/*/policy.safetensors"))
    save_tree(path, load_tree(path) | {"format": 99})
    with pytest.raises(ValueError, match="format 99"):
        paceline.load_policy(tmp_path)


def test_a_damaged_checkpoint_fails_the_resume_and_loses_nothing(tmp_path):
    train(tmp_path, stop={"iterations": 1})
    max(tmp_path.glob("checkpoints/*/state.safetensors")).write_bytes(b"junk")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    result, _ = train(tmp_path, resume=True, stop={"iterations": 2})
    assert (result.status, "is damaged" in result.reason) == ("failed", True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("algorithm", "fault", "reason"),
    [
        ("ppo", "nan_observation", "The env returned NaN in an observation."),
        ("dqn", "nan_reward", "The env returned NaN in a reward."),
        ("impala", "nan_reward", "The env returned NaN in a reward."),
        ("ddpg", "huge_reward", "Training diverged: loss/q became NaN or infinite"),
        ("ppo", "raise", "ZeroDivisionError: the wheel came off\n"),
        ("a3c", "raise", "ZeroDivisionError: the wheel came off\n"),
    ],
)
def test_a_failure_names_its_source_and_keeps_the_last_good_checkpoint(algorithm, fault, reason, tmp_path):
    settings = env("Faulty", fault=fault, at=1100, continuous=algorithm == "ddpg")
    result, _ = train(tmp_path, algorithm, env=settings, checkpoint={"every_seconds": 0}, stop={"env_steps": 20_000})
    assert result.status == "failed"
    assert result.reason.startswith(reason)
    assert ("tiny_envs.py" in result.reason) == (fault == "raise")
    assert json.loads((tmp_path / "result.json").read_text())["reason"] == result.reason
    assert all(np.isfinite(array).all() for array in paceline.load_policy(tmp_path).weights.values())


def test_a_sweep_trains_each_run_into_a_folder_of_its_own(tmp_path):
    spec = {"algorithm": "a2c", "env": "CartPole-v1", "seeds": [1, 2], "stop": {"iterations": 1}}
    with pytest.raises(paceline.SpecError, match="seeds: makes 2 runs"):
        paceline.train(spec, tmp_path)
    results = paceline.train_all(spec, tmp_path)
    assert [paceline.load_policy(result.folder).spec.seed for result in results] == [1, 2]


def test_training_leaves_the_callers_random_generators_alone(tmp_path):
    before = random.getstate()
    train(tmp_path, env=env("Careless"), stop={"iterations": 1})
    assert random.getstate() == before


def test_a_tight_use_limit_slows_the_updates_and_does_not_drain_the_buffer(tmp_path):
    buffer = {"middleware": ["priority", {"use_time_check": {"max_use": 2}}]}
    result, _ = train(tmp_path, "dqn", params={"learning_starts": 200}, buffer=buffer, stop={"env_steps": 1500})
    assert result.metrics["buffer/size"] > 200 - 64
    assert 1 < result.metrics["buffer/samples_per_insert"] < 3
    assert "updates wait" in result.notices[0]


def test_a_buffer_that_can_never_give_a_batch_fails_the_run(tmp_path):
    buffer = {"size": 100, "middleware": [{"sample_range_view": {"start": 200}}]}
    result, _ = train(tmp_path, "dqn", params={"learning_starts": 0}, buffer=buffer, stop={"iterations": 1})
    assert result.reason.startswith("buffer.middleware: gave no batch")


def test_a_batch_of_one_step_still_teaches(tmp_path):
    params = {"rollout_length": 1, "learning_rate": 0.01}
    train(tmp_path, "a2c", env=env("Match"), num_envs=1, params=params, stop={"iterations": 300})
    assert greedy_return(paceline.load_policy(tmp_path)) == 1
