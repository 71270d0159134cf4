"""Settings that change an update, each seen through the call that users make."""

import numpy as np
import pytest

import paceline


def train(out, algorithm, params, **stop):
    env = {"id": "Pendulum-v1", "kwargs": {"max_episode_steps": 10}}
    spec = {"algorithm": algorithm, "env": env, "network": {"hidden": [8]}, "compile": False}
    result = paceline.train(spec | {"params": params, "stop": stop}, out)
    assert result.status == "succeeded", result.reason
    return result, paceline.load_policy(out).weights


def moved(tmp_path, algorithm, params):
    """Return how far one update moves each weight."""
    params = {"learning_starts": 0, "learning_rate": 0.01} | params
    still = {name: 0 for name in params if name.endswith("learning_rate")}
    before = train(tmp_path / "before", algorithm, params | still, iterations=1)[1]
    after = train(tmp_path / "after", algorithm, params, iterations=1)[1]
    return {name: np.abs(after[name] - before[name]).max() for name in after}, before, after


def test_each_network_steps_at_its_own_rate(tmp_path):
    steps, *_ = moved(tmp_path, "sac", {"critic_learning_rate": 0.002, "temperature_learning_rate": 0.3})
    names = ("actor.output.bias", "critic.q0.output.bias", "temperature.log")
    assert [steps[name] for name in names] == pytest.approx([0.01, 0.002, 0.3], rel=1e-3)  # Adam's first step.


def test_the_optimizer_is_the_one_named(tmp_path):
    steps, *_ = moved(tmp_path, "ddpg", {"optimizer": "rmsprop"})
    assert steps["critic.q0.output.bias"] == pytest.approx(0.01 / 0.01**0.5, rel=1e-3)


def test_weight_decay_pulls_every_weight_towards_zero(tmp_path):
    _, before, after = moved(tmp_path, "ddpg", {"weight_decay": 1e6})
    name = "critic.q0.0.weight"
    np.testing.assert_allclose(after[name], before[name] - 0.01 * np.sign(before[name]), atol=1e-5)


def test_errors_beyond_max_value_loss_teach_the_critic_nothing(tmp_path):
    capped = train(tmp_path, "a2c", {"max_value_loss": 1e-12}, iterations=1)[1]
    assert abs(capped["policy.critic.output.bias"]).max() < 1e-20
    assert abs(capped["policy.actor.output.bias"]).max() > 1e-4


@pytest.mark.parametrize(("target", "factor"), [(1e-12, 1.5), (100, 0.5), (None, 1)])
def test_the_kl_penalty_is_tuned_once_an_iteration(target, factor, tmp_path):
    params = {"rollout_length": 5, "minibatch_size": 16, "epochs": 2, "kl_coef": 0.2, "kl_target": target}
    result, _ = train(tmp_path, "ppo", params, iterations=3)
    assert result.metrics["policy/kl_coef"] == pytest.approx(0.2 * factor**2)


def test_the_kl_penalty_holds_the_policy_back(tmp_path):
    params = {"rollout_length": 8, "epochs": 20, "learning_rate": 0.01, "clip_range": 100}
    free, held = (train(tmp_path / str(x), "ppo", params | {"kl_coef": x}, iterations=1)[0] for x in (None, 30))
    assert held.metrics["policy/kl"] < free.metrics["policy/kl"] / 5


@pytest.mark.parametrize(("fixed", "updates"), [(None, 2 * 20 // 4), (3, 2 * 3)])
def test_updates_can_wait_for_episodes_to_end(fixed, updates, tmp_path):
    params = {"learning_starts": 0, "train_every": 4, "train_every_episodes": 2, "updates_after_episodes": fixed}
    result, _ = train(tmp_path, "td3", params, env_steps=56)
    assert (result.iterations, result.updates) == (2, updates)
