"""Each learner's losses on networks so small that they can be worked out by hand."""

import math
from contextlib import ExitStack

import numpy as np
import pytest

from paceline.data import SampleBatch
from paceline.plan import plan_run
from paceline.runner.agent_training import AgentTraining
from paceline.spec import parse_spec
from tests.tiny_envs import env


def updater_with(algorithm, weights, actions="discrete", targets=None, buffer=None, **params):
    """Return an updater whose networks are constants: every weight is 0 but those given."""
    settings = env("Match", actions="box") if actions == "box" else env("Count")
    document = {"algorithm": algorithm, "env": settings, "num_envs": 1, "network": {"hidden": []}, "buffer": buffer}
    spec = parse_spec(document | {"params": {"learning_rate": 0} | params})
    updater = AgentTraining(spec, plan_run(spec), "cpu", ExitStack()).updater
    learner = updater.learner
    for suffix, groups, values in (("", learner.trained, weights), (".target", learner.targets, targets or {})):
        views = learner.layout.views({group: updater.state[group + suffix].zero_().numpy() for group in groups})
        for name, value in values.items():
            views[name][...] = value
    return updater


def metrics_after(updater, rows=None, **columns):
    batch = SampleBatch({name: np.zeros_like(column[:rows]) for name, column in updater.steps[0].columns.items()})
    for name, value in columns.items():
        batch[name][...] = value
    updater.update(batch)
    return updater.metrics(clear=True)


@pytest.mark.parametrize(("double", "next_value"), [(False, 20), (True, 10)])
def test_double_q_values_the_online_networks_choice_with_the_target(double, next_value):
    online, target = {"q.output.bias": [3, 1]}, {"q.output.bias": [10, 20]}
    updater = updater_with("dqn", online, targets=target, double=double, dueling=False, batch_size=2)
    metrics = metrics_after(updater, actions=1, rewards=2, discounts=0.5, weights=[1, 0])
    error = 2 + 0.5 * next_value - 1
    assert updater.state["td_errors"].tolist() == [error, error]
    assert metrics["loss/q"] == (error - 0.5) / 2  # Huber, and the second row has no weight.


def test_dueling_adds_centred_advantages_to_the_states_value():
    assert metrics_after(updater_with("dqn", {"q.output.bias": [1, 5, 100]}), actions=1)["value/mean"] == 100 + 5 - 3


def test_the_target_network_is_copied_on_schedule():
    updater = updater_with("simple_q", {"q.output.bias": 7}, target_update_every=100)
    updater.advance(99)
    assert updater.state["q.target"].max() == 0
    updater.advance(103)
    assert updater.state["q.target"].max() == 7


def test_td3_bootstraps_from_the_lower_critic_and_delays_its_actor_and_targets():
    targets = {"critic.q0.output.bias": 9, "critic.q1.output.bias": 4}
    updater = updater_with("td3", {}, "box", targets, tau=0.5, batch_size=1)
    assert metrics_after(updater, rewards=1, discounts=0.5)["loss/q"] == 2 * (1 + 0.5 * 4) ** 2
    assert "loss/policy" not in metrics_after(updater)
    assert updater.state["critic.target"].max() == 9 / 2


def test_discrete_sac_bootstraps_from_the_expected_lower_value_plus_entropy():
    targets = {"critic.q0.output.bias": [2, 8], "critic.q1.output.bias": [4, 6]}
    updater = updater_with("sac", {"temperature.log": math.log(3)}, targets=targets, batch_size=1)
    metrics = metrics_after(updater, rewards=1, discounts=0.5)
    assert metrics["value/td_error"] == pytest.approx(1 + 0.5 * ((2 + 6) / 2 + 3 * math.log(2)))


def test_sacs_entropy_is_that_of_the_squashed_action():
    # A unit Gaussian has 1.419 nats, and tanh takes away E[2 log cosh x] = 0.749. There are two such numbers.
    metrics = metrics_after(updater_with("sac", {}, "box", batch_size=20_000))
    assert metrics["policy/entropy"] == pytest.approx(2 * (1.419 - 0.749), abs=0.01)


def test_ppo_clips_and_ignores_the_rows_that_fill_up_a_minibatch():
    updater = updater_with("ppo", {}, rollout_length=4, normalize_advantages=False)
    # The policy is uniform, so these old probabilities make ratios of 2 and 1.
    metrics = metrics_after(updater, 2, action_logp=np.log([0.25, 0.5]), advantages=[1, 3], value_targets=2)
    assert metrics["loss/policy"] == pytest.approx(-(1.2 * 1 + 3) / 2)
    assert (metrics["loss/value"], metrics["policy/clip_fraction"]) == (4, 0.5)


def test_impala_weights_its_targets_by_the_ratio_to_the_policy_that_acted():
    updater = updater_with("impala", {"policy.critic.output.bias": 2}, rollout_length=1, gamma=0.5)
    metrics = metrics_after(updater, rewards=3, action_logp=0)  # That policy was certain, and this one gives a half.
    assert metrics["policy/ratio_mean"] == pytest.approx(0.5)
    assert metrics["loss/value"] == pytest.approx((0.5 * (3 + 0.5 * 2 - 2)) ** 2)
