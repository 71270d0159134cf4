import numpy as np
import pytest

from paceline.algorithms import ALGORITHMS
from paceline.data import SampleBatch
from paceline.dispatch import WorkerGroup
from paceline.plan import plan_run
from paceline.spec import parse_spec
from tests.tiny_envs import env

RAW = {"normalize": {"observations": False, "rewards": False}, "network": {"hidden": []}}


def collect(algorithm, settings, rounds=1, workers=1, weights=None, **more):
    """Return each worker's fragments, made with a linear network whose weights are 0 unless `weights` sets them."""
    spec = parse_spec({"algorithm": algorithm, "env": settings, "num_envs": 1} | RAW | more)
    plan, collector = plan_run(spec), ALGORITHMS[algorithm].collector
    layout = collector(spec, plan).model.layout
    flat = {group: array * (group == "statistics") for group, array in layout.initial(np.random.default_rng()).items()}
    for name, value in (weights or {}).items():
        layout.views(flat)[name][...] = value
    with WorkerGroup(collector, workers, args=(spec, plan)) as group:
        group.start([0] * workers)
        return list(zip(*(group.collect(flat, 10**6, 0) for _ in range(rounds)), strict=True))


def joined(fragments):
    return SampleBatch.concat_samples([fragment.batch for fragment in fragments if fragment.batch is not None])


def test_only_real_transitions_are_stored():
    (fragments,) = collect("simple_q", env("Count"), rounds=6, num_envs=2)
    batch = joined(fragments)
    pairs = list(zip(batch["obs"].ravel().tolist(), batch["new_obs"].ravel().tolist(), strict=True))
    assert sorted(pairs) == [(0, 1)] * 8 + [(1, 2)] * 8 + [(2, 3)] * 8


# V(observation) = 100 - 90 * observation: 100 after a reset, and 10 at the final one.
CRITIC = {"policy.critic.output.weight": -90, "policy.critic.output.bias": 100}


@pytest.mark.parametrize(("truncate", "target"), [(True, 1 + 0.99 * 10), (False, 1)])
def test_time_limit_bootstraps_from_the_final_observation(truncate, target):
    ((fragment,),) = collect("ppo", env("Count", length=1, truncate=truncate), weights=CRITIC)
    assert fragment.batch["value_targets"] == pytest.approx([target] * 128, rel=1e-5)


def test_a_trajectory_carries_the_value_of_a_time_limits_final_observation():
    ((fragment,),) = collect("impala", env("Count", length=1, truncate=True), weights=CRITIC)
    assert fragment.batch["final_values"].tolist() == [[10] * 32]
    assert not fragment.batch["terminateds"].any()


@pytest.mark.parametrize("train_every", [1, 2, 5, 10])
@pytest.mark.parametrize(("truncate", "target"), [(True, 10.9), (False, 2.8)])
def test_n_step_sums_stop_at_an_episodes_end_and_cross_fragments(train_every, truncate, target):
    settings = env("Count", length=2, truncate=truncate, rewards=[1, 2])
    params = {"n_step": 3, "gamma": 0.9, "train_every": train_every}
    batch = joined(collect("dqn", settings, rounds=10 // train_every, params=params)[0])
    assert batch["obs"].ravel().tolist() == [0, 1] * 4
    assert batch["new_obs"].ravel().tolist() == [2] * 8
    assert (batch["rewards"] + batch["discounts"] * 10)[::2] == pytest.approx([target] * 4)


@pytest.mark.parametrize("learning_starts", [0, 10**9])
def test_the_buffer_holds_one_scale_of_actions_before_and_after_learning_starts(learning_starts):
    params = {"train_every": 500, "learning_starts": learning_starts, "exploration_noise": 1}
    actions = joined(collect("ddpg", env("Match", actions="box"), params=params)[0])["actions"]
    assert actions.min(0) == pytest.approx([-1, -1], abs=0.05)
    assert actions.max(0) == pytest.approx([1, 1], abs=0.05)


def test_apex_workers_explore_differently_and_only_the_calm_ones_report_episodes():
    greedy_for_zero = {"q.output.bias": [1, 0, 0]}
    params = {"rollout_length": 2000}
    (wild,), (calm,) = collect("apex", env("Count"), workers=2, weights=greedy_for_zero, params=params)
    assert wild.batch["actions"].mean() == pytest.approx(0.4 / 2, abs=0.03)
    assert calm.batch["actions"].mean() == pytest.approx(0.4**8 / 2, abs=0.002)
    assert (len(wild.episodes), len(calm.episodes)) == (0, 666)


def test_apex_rows_come_with_their_td_error_as_priority():
    params = {"n_step": 1, "gamma": 0.5, "dueling": False, "rollout_length": 3}
    ((fragment,),) = collect("apex", env("Count"), weights={"q.output.bias": 8}, params=params)
    assert fragment.priorities.tolist() == [8 - (1 + 0.5 * 8), 8 - (1 + 0.5 * 8), 8 - 1]


def test_the_returns_that_scale_rewards_run_across_fragments_and_restart_with_each_episode():
    settings = {"params": {"train_every": 2, "gamma": 0.5}, "normalize": {"rewards": True}}
    (fragments,) = collect("simple_q", env("Count"), rounds=3, **settings)
    assert [fragment.returns.mean for fragment in fragments] == [(1 + 1.5) / 2, (1.75 + 1) / 2, (1.5 + 1.75) / 2]


def test_clipped_rewards_are_learnt_from_while_episodes_report_the_real_ones():
    ((fragment,),) = collect("simple_q", env("Count", length=4, rewards=[5, -7, 0, 9]) | {"clip_rewards": True})
    assert fragment.batch["rewards"].tolist() == [1, -1, 0, 1]
    assert fragment.episodes == [(0, 7, 4)]


def test_ornstein_uhlenbeck_noise_drifts_across_fragments_and_restarts_with_each_episode():
    params = {"noise_type": "ornstein_uhlenbeck", "noise_theta": 0.4, "noise_dt": 0.25, "exploration_noise": 0.2}
    settings = {"id": "Pendulum-v1", "kwargs": {"max_episode_steps": 3}}
    (fragments,) = collect("ddpg", settings, rounds=3, num_envs=1000, params=params | {"train_every": 2000})
    noise = joined(fragments)["actions"].reshape(6, 1000)
    # Each step keeps 1 - 0.4 * 0.25 of the last, and adds a deviation of 0.2 * sqrt(0.25).
    assert noise.std(1) == pytest.approx(0.1 * np.sqrt([1, 1.81, 1 + 0.81 * 1.81] * 2), rel=0.08)
    assert np.polyfit(noise[1], noise[2], 1)[0] == pytest.approx(0.9, abs=0.07)


def test_random_steps_may_outlast_the_wait_for_the_first_update():
    params = {"train_every": 100, "learning_starts": 0, "exploration_noise": 0}
    for random_steps, random in ((None, False), (10**9, True)):
        (fragments,) = collect("ddpg", "Pendulum-v1", params=params | {"random_steps": random_steps})
        assert joined(fragments)["actions"].any() == random
