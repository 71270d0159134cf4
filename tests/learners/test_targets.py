"""Each learner's losses on networks so small that they can be worked out by hand."""

import math

import numpy as np
import pytest

from paceline.data import SampleBatch
from paceline.plan import plan_run
from paceline.runner.training import Training
from paceline.spec import parse_spec
from tests.tiny_envs import env


def learner_with(algorithm, weights, actions="discrete", targets=None, buffer=None, **params):
    """Return a learner whose networks are constants: every weight is 0 but those given."""
    settings = env("Match", actions="box") if actions == "box" else env("Count")
    document = {"algorithm": algorithm, "env": settings, "num_envs": 1, "network": {"hidden": []}, "buffer": buffer}
    spec = parse_spec(document | {"params": {"learning_rate": 0} | params})
    learner = Training(spec, plan_run(spec), "cpu").learner
    for suffix, groups, values in (("", learner.trained, weights), (".target", learner.targets, targets or {})):
        views = learner.layout.views({group: learner.state[group + suffix].zero_().numpy() for group in groups})
        for name, value in values.items():
            views[name][...] = value
    return learner


def metrics_after(learner, **columns):
    zeros = {name: np.zeros_like(column) for name, column in learner.steps[0].columns.items()}
    learner.update(
        SampleBatch({name: column + np.asarray(columns.get(name, 0), column.dtype) for name, column in zeros.items()})
    )
    return learner.metrics()


@pytest.mark.parametrize(("double", "next_value"), [(False, 20), (True, 10)])
def test_double_q_values_the_online_networks_choice_with_the_target(double, next_value):
    online, target = {"q.output.bias": [3, 1]}, {"q.output.bias": [10, 20]}
    learner = learner_with("dqn", online, targets=target, double=double, dueling=False, batch_size=2)
    metrics = metrics_after(learner, actions=1, rewards=2, discounts=0.5, weights=[1, 0])
    error = 2 + 0.5 * next_value - 1
    assert learner.td_errors().tolist() == [error, error]
    assert metrics["loss/q"] == (error - 0.5) / 2  # Huber, and the second row has no weight.


def test_dueling_adds_centred_advantages_to_the_states_value():
    assert metrics_after(learner_with("dqn", {"q.output.bias": [1, 5, 100]}), actions=1)["value/mean"] == 100 + 5 - 3


def test_the_target_network_is_copied_on_schedule():
    learner = learner_with("simple_q", {"q.output.bias": 7}, target_update_every=100)
    learner.advance(99)
    assert learner.state["q.target"].max() == 0
    learner.advance(103)
    assert learner.state["q.target"].max() == 7


def test_td3_bootstraps_from_the_lower_critic_and_delays_its_actor_and_targets():
    targets = {"critic.q0.output.bias": 9, "critic.q1.output.bias": 4}
    learner = learner_with("td3", {}, "box", targets, tau=0.5, batch_size=1)
    assert metrics_after(learner, rewards=1, discounts=0.5)["loss/q"] == 2 * (1 + 0.5 * 4) ** 2
    learner.clear_metrics()
    assert "loss/policy" not in metrics_after(learner)
    assert learner.state["critic.target"].max() == 9 / 2


def test_discrete_sac_bootstraps_from_the_expected_lower_value_plus_entropy():
    targets = {"critic.q0.output.bias": [2, 8], "critic.q1.output.bias": [4, 6]}
    learner = learner_with("sac", {"temperature.log": math.log(3)}, targets=targets, batch_size=1)
    metrics = metrics_after(learner, rewards=1, discounts=0.5)
    assert metrics["value/td_error"] == pytest.approx(1 + 0.5 * ((2 + 6) / 2 + 3 * math.log(2)))


def test_sacs_entropy_is_that_of_the_squashed_action():
    # A unit Gaussian has 1.419 nats, and tanh takes away E[2 log cosh x] = 0.749. There are two such numbers.
    metrics = metrics_after(learner_with("sac", {}, "box", batch_size=20_000))
    assert metrics["policy/entropy"] == pytest.approx(2 * (1.419 - 0.749), abs=0.01)


def test_ppo_clips_and_ignores_the_rows_that_fill_up_a_minibatch():
    learner = learner_with("ppo", {}, rollout_length=4, normalize_advantages=False)
    # The policy is uniform, so these old probabilities make ratios of 2 and 1.
    metrics = metrics_after(
        learner, action_logp=np.log([0.25, 0.5, 1, 1]), advantages=[1, 3, 50, 50], value_targets=2, valid=[1, 1, 0, 0]
    )
    assert metrics["loss/policy"] == pytest.approx(-(1.2 * 1 + 3) / 2)
    assert (metrics["loss/value"], metrics["policy/clip_fraction"]) == (4, 0.5)


def test_impala_weights_its_targets_by_the_ratio_to_the_policy_that_acted():
    learner = learner_with("impala", {"policy.critic.output.bias": 2}, rollout_length=1, gamma=0.5)
    metrics = metrics_after(learner, rewards=3, action_logp=0)  # That policy was certain, and this one gives a half.
    assert metrics["policy/ratio_mean"] == pytest.approx(0.5)
    assert metrics["loss/value"] == pytest.approx((0.5 * (3 + 0.5 * 2 - 2)) ** 2)
