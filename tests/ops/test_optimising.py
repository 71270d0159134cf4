import numpy as np
import pytest
import torch

from paceline.ops import losses
from paceline.ops.moments import Moments
from paceline.ops.optimizers import AdamState, adam, clip_norm, rmsprop, rmsprop_tf


def test_adam_with_clipping_follows_torchs_own():
    torch.manual_seed(0)
    reference = torch.nn.Parameter(torch.randn(20))
    optimizer = torch.optim.Adam([reference], lr=0.01, eps=1e-5)
    state = AdamState(reference.detach().clone(), torch.zeros(20), torch.zeros(20), torch.zeros(2))
    for gradient in torch.randn(200, 20):
        state = adam(state, clip_norm(gradient, gradient.norm(), torch.tensor(4.5)), torch.tensor(0.01), 1e-5)
        reference.grad = gradient.clone()
        torch.nn.utils.clip_grad_norm_([reference], 4.5)
        optimizer.step()
    torch.testing.assert_close(state.parameters, reference.detach())


def test_the_surrogate_stops_rewarding_a_ratio_outside_the_range_but_goes_on_punishing_it():
    ratio, advantages = torch.tensor([1.5, 0.5, 1.5, 0.5]), torch.tensor([1.0, 1, -1, -1])
    loss = losses.clipped_surrogate(ratio, advantages, torch.tensor(0.2))
    assert loss.tolist() == pytest.approx([-1.2, -0.5, 1.5, 0.8])


def test_rows_with_no_share_do_not_move_the_others():
    scaled = losses.standardize(torch.tensor([1.0, 3, 1000]), torch.tensor([0.5, 0.5, 0]))
    assert scaled[:2].tolist() == pytest.approx([-1, 1])


def test_merged_moments_are_those_of_all_the_rows_even_far_from_zero():
    rows = np.random.default_rng(0).normal(1e6, 0.1, (100, 3))
    merged = Moments()
    for part in np.split(rows, [1, 40, 41]):
        merged = merged.merge(Moments.of(part))
    np.testing.assert_allclose(merged.mean, rows.mean(0))
    np.testing.assert_allclose(merged.variance, rows.var(0), rtol=1e-6)


def test_rmsprop_follows_torchs_own():
    torch.manual_seed(0)
    reference = torch.nn.Parameter(torch.randn(20))
    optimizer = torch.optim.RMSprop([reference], lr=0.01, eps=1e-5)
    state = AdamState(reference.detach().clone(), torch.zeros(20), torch.zeros(20), torch.zeros(2))
    for gradient in torch.randn(50, 20):
        state, reference.grad = rmsprop(state, gradient, torch.tensor(0.01), 1e-5), gradient
        optimizer.step()
    torch.testing.assert_close(state.parameters, reference.detach())


def test_tensorflows_rmsprop_starts_from_a_mean_square_of_one():
    state = AdamState(torch.zeros(1), torch.zeros(1), torch.zeros(1), torch.zeros(2))
    for _ in range(2):
        state = rmsprop_tf(state, torch.tensor([3.0]), torch.tensor(1.0), 0.1)
    # The mean square is 0.99 + 0.01 * 9 = 1.08, and then 0.99 * 1.08 + 0.09.
    assert state.parameters.item() == pytest.approx(-3 / (1.08 + 0.1) ** 0.5 - 3 / (1.1592 + 0.1) ** 0.5)
