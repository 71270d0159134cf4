import numpy as np
import pytest
import torch

from paceline.ops.returns import discounted_sum, gae, n_step, vtrace

F, T = False, True


@pytest.fixture(params=[np.array, torch.tensor], ids=["numpy", "torch"])
def array(request):
    return request.param


@pytest.mark.parametrize("length", [1, 2, 3, 7, 8, 9, 100])
def test_discounted_sum_equals_the_recurrence(array, length):
    values, decay = np.random.default_rng(length).random((2, length, 3))
    expected = values.copy()
    for t in reversed(range(length - 1)):
        expected[t] += decay[t] * expected[t + 1]
    np.testing.assert_allclose(discounted_sum(array(values), array(decay)), expected)


def test_gae_by_hand(array):
    # Errors: 1 + .5 * 2 - 1 = 1; 2 + .5 * 4 - 2 = 2; 3 + .5 * 8 - 4 = 3. Each is carried back by .5 * .5.
    never = array([F, F, F])
    advantages = gae(array([1.0, 2, 3]), array([1.0, 2, 4]), array([2.0, 4, 8]), never, never, 0.5, 0.5)
    assert advantages.tolist() == [1 + 0.25 * 2.75, 2 + 0.25 * 3, 3]


@pytest.mark.parametrize(("terminated", "target"), [(F, 1 + 0.99 * 10), (T, 1)])
def test_gae_and_vtrace_stop_at_any_end_and_bootstrap_only_from_a_time_limit(array, terminated, target):
    # The second step begins a new episode, worth 100, none of which may leak into the first.
    steps = array([1.0, 7]), array([0.0, 100]), array([10.0, 500]), array([terminated, F]), array([T, F])
    assert gae(*steps, 0.99, 0.95)[0] == pytest.approx(target)
    traced = vtrace(array([1.0, 1]), *steps, 0.99, 1, 1)
    assert traced.value_targets[0] == pytest.approx(target)
    assert traced.advantages[0] == pytest.approx(target)


def test_vtrace_by_hand(array):
    # Errors 1, 2 and 3, as above. rho = .5, 2, .25 and c = .5, 1, .25.
    # Corrections, from the last: .25 * 3 = .75; 2 * 2 + .5 * 1 * .75 = 4.375; .5 * 1 + .5 * .5 * 4.375 = 1.59375.
    never = array([F, F, F])
    steps = array([1.0, 2, 3]), array([1.0, 2, 4]), array([2.0, 4, 8]), never, never
    traced = vtrace(array([0.5, 3, 0.25]), *steps, gamma=0.5, rho_clip=2, trace_clip=1)
    assert traced.value_targets.tolist() == [2.59375, 6.375, 4.75]
    assert traced.advantages.tolist() == [1 + 0.5 * 6.375 - 1, 2 + 0.5 * 4.75 - 2, 3]


@pytest.mark.parametrize(("terminated", "target"), [(F, 1 + 0.9 * 2 + 0.81 * 10), (T, 1 + 0.9 * 2)])
def test_n_step_stops_where_the_episode_ends(terminated, target):
    sums = n_step(np.float32([1, 2, 50]), np.array([F, terminated, F]), np.array([F, T, F]), 0.9, 3)
    assert sums.rewards + sums.discounts * 10 == pytest.approx([target])
    assert sums.offsets.tolist() == [1]


@pytest.mark.parametrize("n", [1, 2, 5])
def test_n_step_equals_a_plain_loop(n):
    rng = np.random.default_rng(n)
    rewards, ended = rng.random(200, np.float32), rng.random(200) < 0.3
    terminated = ended & (rng.random(200) < 0.5)
    for t, (total, discount, offset) in enumerate(zip(*n_step(rewards, terminated, ended, 0.9, n), strict=True)):
        last = next((k for k in range(n) if ended[t + k]), n - 1)
        assert offset == last
        assert total == pytest.approx(sum(0.9**k * rewards[t + k] for k in range(last + 1)), rel=1e-5)
        assert discount == pytest.approx(0 if terminated[t + last] else 0.9 ** (last + 1), rel=1e-5)
