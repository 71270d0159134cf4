import gymnasium
import numpy as np
import pytest

from paceline.envs.making import build_env
from paceline.envs.rollout import Rollout
from paceline.envs.vector import NativeCartPoles, vector_env
from paceline.plan import plan_run
from paceline.spec import parse_spec
from tests.tiny_envs import env


def make(settings, num_envs):
    spec = parse_spec({"algorithm": "ppo", "env": settings, "num_envs": num_envs})
    spaces = plan_run(spec).spaces
    return vector_env(spec, spaces, np.random.SeedSequence(0)), spaces


def play(envs, spaces, steps, choose=None):
    rollout, rng = Rollout(spaces, steps, envs.observation), np.random.default_rng(0)
    for step in range(steps):
        actions = (
            choose(rollout.observations[0][step]) if choose else spaces.actions.random(rng, len(envs.observation[0]))
        )
        rollout.actions[step] = actions
        envs.step(rollout, step)
    envs.observation = rollout.observation(steps)
    return rollout


@pytest.mark.parametrize("balanced", [False, True])
def test_native_cartpoles_take_the_steps_that_separate_ones_would(balanced):
    envs, spaces = make("CartPole-v0", 8)
    assert isinstance(envs, NativeCartPoles)
    rollout = play(envs, spaces, 250, (lambda x: x @ [0.1, 0.5, 10, 2] > 0) if balanced else None)
    single, following = gymnasium.make("CartPole-v1").unwrapped, rollout.next_observations()[0]
    for step, row in np.ndindex(rollout.rewards.shape):
        single.reset()
        single.state = rollout.observations[0][step, row].astype(float)
        observation, reward, terminated, _, _ = single.step(int(rollout.actions[step, row]))
        np.testing.assert_allclose(following[step, row], observation, atol=1e-5)
        assert (rollout.rewards[step, row], rollout.terminated[step, row]) == (reward, terminated)
    assert np.abs(rollout.observations[0][1:][rollout.ended]).max() <= 0.05
    assert len(rollout.episodes) == rollout.ended.sum() >= 8
    assert balanced == ({episode[1:] for episode in rollout.episodes} == {(200, 200)})


def test_the_native_form_is_not_used_where_it_would_skip_a_setting():
    envs, spaces = make({"id": "CartPole-v1", "kwargs": {"max_episode_steps": 3}}, 8)
    assert {length for *_, length in play(envs, spaces, 6).episodes} == {3}


@pytest.mark.parametrize(("name", "copies"), [("CartPole-v1", 2), ("CartPole-v1", 8), ("Pendulum-v1", 2), ("Taxi", 2)])
@pytest.mark.parametrize("steps", [0, 5, 230])
@pytest.mark.filterwarnings("ignore:.*Using the latest versioned")
def test_restored_envs_go_on_as_the_saved_ones_do(name, copies, steps):
    (saved, spaces), (restored, _) = make(name, copies), make(name, copies)
    play(saved, spaces, steps)
    assert restored.load_state_dict(saved.state_dict())
    first, second = play(saved, spaces, 210), play(restored, spaces, 210)
    np.testing.assert_array_equal(first.observations, second.observations)
    assert first.episodes == second.episodes


def test_an_env_that_cannot_be_restored_says_so_and_starts_again():
    (saved, spaces), (restored, _) = (make(env("Unrepeatable", length=9), 1) for _ in range(2))
    play(saved, spaces, 4)
    assert not restored.load_state_dict(saved.state_dict())
    assert play(restored, spaces, 9).episodes == [(0, 9, 9)]


def test_wrappers_and_frame_stacking_apply_in_order():
    wrapper = {"id": "gymnasium.wrappers:TimeLimit", "kwargs": {"max_episode_steps": 2}}
    rollout = play(*make(env("Count", length=9) | {"wrappers": [wrapper], "frame_stack": 2}, 1), steps=2)
    assert rollout.next_observations()[0][-1, 0, -1] == 2
    assert rollout.observations[0].shape == (3, 1, 2)
    assert rollout.ended.ravel().tolist() == [False, True]


def test_an_atari_game_is_seen_as_four_small_grey_frames_with_four_skipped_for_each():
    pytest.importorskip("ale_py", reason="needs the atari extra")
    game = build_env(parse_spec({"algorithm": "dqn", "env": "ALE/Pong-v5"}).env)
    observation, before = game.reset(seed=0)
    assert (observation.shape, observation.dtype) == ((4, 84, 84), np.uint8)
    assert game.step(0)[-1]["frame_number"] - before["frame_number"] == 4
