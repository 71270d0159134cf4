import statistics

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.data import (
    as_torch_index,
    dr_grpo_advantages,
    group_mean_std,
    grpo_advantages,
    rloo_advantages,
    zero_variance_groups,
)
from paceline.data.groupwise import _Groups

ADVANTAGES = [grpo_advantages, dr_grpo_advantages, rloo_advantages]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([-1, -1, 3, 3], [0, 0, 1, 1]),
        (torch.tensor([10**12, 5, 10**12]), [1, 0, 1]),
        (["0042", 42], [0, 1]),
        ([1.5, 0.2, 0.7], [2, 0, 1]),
        ([2**70 + 1, 2**70, 0.5], [2, 1, 0]),
        (np.array([3, -2, 3, 0], np.int8), [2, 0, 2, 1]),
        (np.array([2.0000001, 2.0, 1.0]), [1, 1, 0]),
        (np.array([["b"], ["a"], ["b"]]), [0, 1, 0]),
        ([(1, 2), None, (1, 2)], [0, 1, 0]),
        ([torch.tensor(4), torch.tensor(4)], [0, 0]),
        ([], []),
    ],
)
def test_ids_are_dense_and_numbers_keep_their_order(labels, expected):
    torch.testing.assert_close(as_torch_index(labels), torch.tensor(expected, dtype=torch.int64))


@pytest.mark.parametrize("scores", [torch.tensor([1e4, 10001, 10002]), torch.arange(3, dtype=torch.float64) + 1e15])
def test_a_large_offset_costs_no_precision(scores, device):
    mean, std, count = group_mean_std(scores.to(device), [0, 0, 0])
    assert (mean.item(), std.item(), count.item()) == (scores[1].item(), 1, 3)
    assert (std.dtype, std.device.type) == (scores.dtype, device)


@pytest.mark.parametrize("advantages", ADVANTAGES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("size", [1, 3, 8, 1001])
def test_equal_scores_have_exactly_no_advantage(advantages, dtype, size):
    scores, ids = torch.full((size,), 0.7, dtype=dtype), [0] * size
    assert not advantages(scores, ids).any()
    assert zero_variance_groups(scores, ids).tolist() == [True]


def test_a_group_of_one_has_mean_0_and_std_1():
    assert [each.tolist() for each in group_mean_std([5, 2, 2], [0, 2, 2])] == [[0, 0, 2], [1, 1, 0], [1, 0, 2]]


def test_eps_is_a_floor_on_the_variance():
    assert group_mean_std([2, 2], [0, 0], eps=0.25)[1].item() == 0.5


def test_advantages_match_values_worked_out_by_hand(device):
    scores, ids = torch.tensor([1.0, 4, 2, 0, 6], device=device), as_torch_index(list("abaab"), device)
    assert dr_grpo_advantages(scores, ids).tolist() == [0, -1, 1, -1, 1]
    assert rloo_advantages(scores, ids).tolist() == [0, 4 - 6, 2 - 0.5, 0 - 1.5, 6 - 4]
    assert grpo_advantages(scores, ids, eps=0).tolist() == pytest.approx([0, -(0.5**0.5), 1, -1, 0.5**0.5])
    assert scores.tolist() == [1, 4, 2, 0, 6]


def test_a_missing_score_is_left_out_of_the_baseline():
    scores, ids = [1, np.nan, 0, np.nan], [0, 0, 0, 1]
    assert grpo_advantages(scores, ids).tolist() == pytest.approx([0.707, 0, -0.707, 0], abs=1e-3)
    assert group_mean_std(scores, ids)[0].tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("scores", "ids", "message"),
    [
        ([1, 2], [0], "2 scores for 1 group ids"),
        ([1], [-1], "as_torch_index"),
        ([1], [10**12], "as_torch_index"),
        ([1], [0.5], "as_torch_index"),
        ([1, np.inf], [0, 0], "infinite"),
    ],
)
def test_bad_input_is_named(scores, ids, message):
    with pytest.raises(ValueError, match=message):
        group_mean_std(scores, ids)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(0, 3)), min_size=1), st.sampled_from([0, 1e12, np.nan]))
def test_the_cpu_and_gpu_code_agree_with_exact_arithmetic(pairs, offset):
    scores, ids = np.array([score / 7 for score, _ in pairs]), np.array([group for _, group in pairs])
    scores[:: 3 if np.isnan(offset) else 1] += offset
    for convert in np.asarray, torch.from_numpy:
        groups = _Groups(convert(scores), convert(ids), double=True)
        assert groups.result(groups.centred()).shape == scores.shape
        for group in set(ids):
            if len(members := scores[(ids == group) & ~np.isnan(scores)].tolist()) > 1:
                assert groups.mean[group].item() == pytest.approx(statistics.mean(members), rel=1e-14, abs=1e-14)
                assert groups.variance()[group].item() == pytest.approx(statistics.variance(members), rel=1e-12)
