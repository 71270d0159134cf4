"""Each diagnosis, on a real run that is broken in that way. `python -m benchmarks learning` checks the healthy ones."""

import json
from pathlib import Path

import pytest

import paceline
from paceline.insights.course import series_of
from paceline.insights.diagnosis import diagnose, diagnosed_ever
from paceline.spec import parse_spec
from paceline.spec.documents import with_values
from tests.tiny_envs import env

CARTPOLE = {"env": "CartPole-v1", "compile": False, "threads": 1}


@pytest.fixture
def trained(tmp_path):
    def train(spec):
        result = paceline.train(spec, tmp_path / "run")
        reports = [json.loads(line) for line in (tmp_path / "run/reports.jsonl").read_text().splitlines()]
        return json.loads((tmp_path / "run/run.json").read_text()), series_of(reports), result.reason

    return train


@pytest.fixture
def diagnosed(trained):
    """Train, and return the diagnoses at the end by their codes. Each must point at things that exist."""

    def check(spec):
        resolved, series, reason = trained(spec)
        found = diagnose(resolved, series, reason)
        assert not reason or found[0].code == "diverged", reason
        for diagnosis in found:
            assert diagnosis.metrics and set(diagnosis.metrics) <= series.keys()
            assert "nan" not in diagnosis.evidence
            changed = parse_spec(with_values(resolved, diagnosis.changes)).document()
            assert (changed != resolved) == bool(diagnosis.changes)
        return {diagnosis.code: diagnosis for diagnosis in found}

    return check


def test_a_policy_that_commits_to_its_first_guess_has_collapsed(diagnosed):
    spec = CARTPOLE | {"algorithm": "a2c", "params": {"learning_rate": 0.3}, "stop": {"env_steps": 6000}}
    collapse = diagnosed(spec)["entropy_collapse"]
    assert collapse.evidence.startswith("Entropy has averaged 0.00") and "down from 0.693" in collapse.evidence
    assert collapse.changes == {"params.learning_rate": 0.03}
    assert 1 < collapse.since_seq < 10


def test_continuous_actions_collapse_when_their_deviation_is_gone(diagnosed):
    params = {"learn_temperature": False, "initial_temperature": 1e-6, "learning_rate": 0.03, "learning_starts": 200}
    spec = CARTPOLE | {"algorithm": "sac", "network": {"hidden": [16]}}
    spec |= {"env": {"id": "Pendulum-v1", "kwargs": {"max_episode_steps": 20}}, "stop": {"env_steps": 700}}
    collapse = diagnosed(spec | {"params": params | {"batch_size": 32}})["entropy_collapse"]
    assert (collapse.metrics[0], collapse.changes) == ("policy/std", {"params.learn_temperature": True})


def test_a_policy_that_is_certain_because_it_has_solved_the_task_is_healthy(trained):
    spec = CARTPOLE | {"algorithm": "a2c", "env": env("Match"), "params": {"learning_rate": 0.01}}
    resolved, series, _ = trained(spec | {"stop": {"iterations": 300}})
    assert series["policy/entropy"]["value"][-5:].max() < 0.01
    assert diagnosed_ever(resolved, series) == {}


def test_q_values_diverge_without_a_lagging_target(diagnosed):
    params = {"target_update_every": 1, "learning_rate": 0.02, "learning_starts": 200}
    found = diagnosed(CARTPOLE | {"algorithm": "simple_q", "params": params, "stop": {"env_steps": 2000}})
    assert list(found) == ["diverging_q"]
    assert "justify about 100 at most" in found["diverging_q"].evidence  # A reward of 1, over 1 / (1 - 0.99) steps.
    assert found["diverging_q"].changes == {"params.target_update_every": 500}


def test_large_q_values_that_large_rewards_justify_are_healthy(trained):
    spec = CARTPOLE | {"algorithm": "simple_q", "env": env("Count", rewards=[0, 0, 5000]), "stop": {"env_steps": 2000}}
    resolved, series, _ = trained(spec | {"params": {"learning_rate": 0.05, "learning_starts": 100}})
    assert series["value/mean"]["value"][-1] > 1000
    assert diagnosed_ever(resolved, series) == {}


def test_a_critic_that_is_never_trained_explains_nothing(diagnosed):
    found = diagnosed(CARTPOLE | {"algorithm": "a2c", "params": {"value_coef": 0}, "stop": {"iterations": 200}})
    assert list(found) == ["useless_critic"]
    assert found["useless_critic"].changes == {"params.value_coef": 0.5}
    assert found["useless_critic"].forkable


def test_thousands_of_draws_for_each_transition_over_use_it(diagnosed):
    params = {"learning_starts": 10, "train_every": 1, "batch_size": 2048}
    spec = CARTPOLE | {"algorithm": "simple_q", "network": {"hidden": [8]}, "params": params}
    found = diagnosed(spec | {"stop": {"env_steps": 150}})
    assert list(found) == ["overused_data"]
    assert found["overused_data"].changes == {"params.train_every": 8}  # 2048 / 8 = 256 draws for each.


def test_too_many_epochs_over_use_a_rollout(diagnosed):
    params = {"epochs": 50, "rollout_length": 32, "learning_rate": 0.02}
    spec = CARTPOLE | {"algorithm": "ppo", "env": "Pendulum-v1", "num_envs": 1, "params": params}
    assert diagnosed(spec | {"stop": {"iterations": 8}})["overused_data"].changes == {"params.epochs": 4}


def test_a_diverged_run_says_so(diagnosed):
    spec = CARTPOLE | {"algorithm": "a2c", "env": env("Faulty", fault="huge_reward"), "normalize": {"rewards": False}}
    diverged = diagnosed(spec)["diverged"]
    assert "became NaN or infinite by env step" in diverged.evidence
    assert diverged.severity == "critical"


@pytest.mark.slow
def test_a_queue_with_no_staleness_limit_gives_stale_data(diagnosed):
    spec = CARTPOLE | {"algorithm": "impala", "buffer": {"middleware": []}, "stop": {"iterations": 400}}
    assert diagnosed(spec)["stale_data"].changes == {"buffer.middleware": [{"staleness_check": {"max_staleness": 16}}]}


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["a2c", "impala"])
def test_a_worker_with_a_slow_env_is_straggling(diagnosed, tmp_path, algorithm):
    spec = CARTPOLE | {"algorithm": algorithm, "code": [Path(__file__).with_name("straggling_env.py")], "num_envs": 2}
    spec |= {"env": {"id": "Straggling-v0", "kwargs": {"note": str(tmp_path / "note")}}, "workers": {"rollout": 2}}
    straggler = diagnosed(spec | {"params": {"rollout_length": 16}, "stop": {"seconds": 4}})["straggler"]
    assert straggler.title in ("Rollout worker 0 is straggling", "Rollout worker 1 is straggling")


def test_a_reward_that_no_completion_earns_gives_no_signal(diagnosed, grpo):
    spec = grpo(rewards=[{"id": "regex", "kwargs": {"pattern": "z"}}], params={"max_new_tokens": 3})
    found = diagnosed(spec | {"stop": {"iterations": 5}})
    assert list(found) == ["no_signal"]
    assert found["no_signal"].evidence.startswith("In 100% of the groups of the last 5 steps")


def test_groups_that_are_all_right_are_healthy(trained, grpo):
    resolved, series, _ = trained(grpo(params={"max_new_tokens": 4, "learning_rate": 0.01}, stop={"iterations": 25}))
    assert series["groups/zero_variance"]["value"][-5:].mean() > 0.9
    assert diagnosed_ever(resolved, series) == {}


def test_a_model_that_does_not_end_in_time_is_truncated(diagnosed, grpo):
    found = diagnosed(grpo(params={"max_new_tokens": 5, "learning_rate": 1e-5}, stop={"iterations": 5}))
    assert list(found) == ["truncated_completions"]
    assert found["truncated_completions"].changes == {"params.max_new_tokens": 10}
    assert not found["truncated_completions"].forkable


def test_too_many_passes_over_use_a_group(diagnosed, grpo):
    buffer = {"middleware": [{"use_time_check": {"max_use": 12}}]}
    spec = grpo(params={"max_new_tokens": 3, "learning_rate": 0.01}, buffer=buffer, stop={"iterations": 4})
    found = diagnosed(spec)
    assert list(found) == ["overused_data"]
    assert found["overused_data"].changes == {"buffer.middleware": [{"use_time_check": {"max_use": 4}}]}


def test_a_language_model_collapses_short_of_its_goal(diagnosed, grpo):
    # One letter earns a little, and the goal needs two.
    rewards = [
        {"id": "regex", "kwargs": {"pattern": "^a"}, "weight": 0.1},
        {"id": "regex", "kwargs": {"pattern": "bj"}},
    ]
    spec = grpo(params={"max_new_tokens": 1, "group_size": 16, "learning_rate": 0.1}, rewards=rewards)
    found = diagnosed(spec | {"stop": {"iterations": 20, "episode_return": 1}})
    assert found["entropy_collapse"].changes == {"params.learning_rate": 0.03}


def test_a_run_with_no_reports_has_no_diagnosis():
    assert diagnose(parse_spec(CARTPOLE | {"algorithm": "dqn"}).document(), {}) == []
