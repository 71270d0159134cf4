"""Each algorithm learns a tiny env, through the same call that users make."""

import pytest

import paceline
from paceline.spec.defaults import PROFILES
from paceline.spec.params import ReplayParams
from tests.tiny_envs import OBSERVATIONS, env, greedy_return

KINDS = {"discrete": "discrete", "bounded continuous": "box"}
CASES = [(name, KINDS[kind]) for name, profile in PROFILES.items() for kind in profile.actions if kind in KINDS]


def learn(algorithm, settings, out, steps=None, **more):
    fields = PROFILES[algorithm].params.model_fields
    replays = issubclass(PROFILES[algorithm].params, ReplayParams)
    quick = {"learning_rate": 1e-2, "gamma": 0.9, "rollout_length": 8, "epochs": 2, "initial_temperature": 0.05}
    quick |= {
        "learning_starts": 300,
        "train_every": 4,
        "target_update_every": 100,
        "tau": 0.1,
        "exploration_noise": 0.4,
    }
    quick |= {"batch_size": 64, "initial_log_std": -0.5} | ({"learning_rate": 3e-3} if replays else {})
    steps = steps or (2000 if replays else 6000)
    if PROFILES[algorithm].asynchronous:  # Timing decides their last updates, so those must be small.
        steps *= 2
        quick["learning_rate"] = {"start": quick["learning_rate"] / 2, "end": 0, "steps": steps}
    spec = {
        "algorithm": algorithm,
        "env": settings,
        "compile": False,
        "network": {"hidden": [32]},
        "params": {name: value for name, value in quick.items() if name in fields},
        "stop": {"env_steps": steps},
    }
    result = paceline.train(spec | more, out)
    assert result.status == "succeeded", result.reason
    return result


@pytest.mark.parametrize(("algorithm", "actions"), CASES)
def test_a_delayed_reward_is_learnt(algorithm, actions, tmp_path):
    # A random policy earns about 0.3, and the best one that ignores the cue about 0.5.
    result = learn(algorithm, env("Match", actions=actions, delayed=True), tmp_path)
    assert greedy_return(paceline.load_policy(tmp_path)) > 0.75
    assert result.reproducible is not PROFILES[algorithm].asynchronous


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.parametrize("observations", OBSERVATIONS)
def test_every_kind_of_observation_is_learnt_from(algorithm, observations, tmp_path):
    settings = env("Match", observations=observations)
    learn(algorithm, settings, tmp_path, 800, normalize={"observations": observations == "offset"})
    assert greedy_return(paceline.load_policy(tmp_path)) == 1


@pytest.mark.parametrize(
    ("algorithm", "actions"), [("ppo", "unbounded"), ("ppo", "multi_discrete"), ("impala", "multi_discrete")]
)
def test_policy_gradients_learn_other_kinds_of_action(algorithm, actions, tmp_path):
    learn(algorithm, env("Match", actions=actions), tmp_path)
    assert greedy_return(paceline.load_policy(tmp_path)) > 0.85


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "impala"])
def test_an_lstm_remembers_what_an_mlp_cannot(algorithm, tmp_path):
    for memory in ("lstm", None):
        learn(algorithm, env("Recall"), tmp_path / str(memory), network={"hidden": [32], "memory": memory})
    assert greedy_return(paceline.load_policy(tmp_path / "lstm"), 50) == 1
    assert greedy_return(paceline.load_policy(tmp_path / "None"), 50) < 0.7


@pytest.mark.parametrize("switch", ["double", "dueling", "n_step", "priority"])
def test_each_part_of_dqn_can_be_switched_on_alone_and_changes_what_is_learnt(switch, tmp_path):
    plain = {"double": False, "dueling": False, "n_step": 1, "learning_starts": 100, "learning_rate": 0.02}
    params = plain | {"double": {"double": True}, "dueling": {"dueling": True}, "n_step": {"n_step": 2}}.get(switch, {})
    buffer = {"middleware": ["priority"] if switch == "priority" else []}
    switched = learn("dqn", "CartPole-v1", tmp_path / "on", 400, params=params, buffer=buffer)
    off = learn("dqn", "CartPole-v1", tmp_path / "off", 400, params=plain, buffer={"middleware": []})
    assert switched.weights_sha256 != off.weights_sha256


@pytest.mark.parametrize(("truncate", "value"), [(True, 1 / (1 - 0.5)), (False, 1)])
def test_q_values_settle_at_the_discounted_return(truncate, value, tmp_path):
    params = {"gamma": 0.5, "learning_rate": 0.02, "learning_starts": 0, "target_update_every": 40}
    result = learn("simple_q", env("Constant", truncate=truncate), tmp_path, 1200, params=params)
    assert result.metrics["value/mean"] == pytest.approx(value, 0.02)


def test_blackjack_trains(tmp_path):
    learn("ppo", "Blackjack-v1", tmp_path)
    assert paceline.load_policy(tmp_path).act((21, 10, 0)) == 0  # Stick.
