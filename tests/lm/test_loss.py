import math

import numpy as np
import pytest
import torch

from paceline.learners.group_relative import Completions, group_advantages, group_relative_loss, token_shares
from paceline.spec.language import GRPOParams

REWARDS, LENGTHS = np.array([[1.0, 0], [0.7, 0.7]]), np.array([[1, 3], [2, 6]])


def params(**settings):
    return GRPOParams.model_validate({"max_new_tokens": 10} | settings)


@pytest.mark.parametrize(("variant", "best"), [("grpo", 0.7071), ("dr_grpo", 0.5), ("rloo", 1)])
def test_a_missing_reward_is_left_out_of_the_baseline(variant, best):
    advantages = group_advantages(np.array([[1, np.nan, 0]]), params(variant=variant))
    assert advantages[0] == pytest.approx([best, 0, -best], abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({"variant": "grpo"}, [[1 / 4, 1 / 12], [0, 0]]),
        ({"variant": "grpo", "kl_coef": 0.1}, [[1 / 4, 1 / 12], [1 / 8, 1 / 24]]),
        ({"variant": "dr_grpo"}, [[1 / 40, 1 / 40], [0, 0]]),
        ({"average": "token"}, [[1 / 12, 1 / 12], [0, 0]]),
        ({"variant": "dapo", "kl_coef": 0.1}, [[1 / 4, 1 / 4], [0, 0]]),
    ],
)
def test_each_tokens_share_of_the_loss(settings, shares):
    chosen = params(**settings)
    np.testing.assert_allclose(token_shares(LENGTHS, group_advantages(REWARDS, chosen), chosen), shares, rtol=1e-6)


def loss_of(ratios, advantage, reference=None, **settings):
    """Return the loss and gradient of one completion whose tokens each have a share of 1."""
    log_probs = torch.tensor(ratios).log().requires_grad_()
    completion = Completions(torch.tensor([len(ratios)]), torch.tensor([advantage]), torch.ones(1))
    loss, _ = group_relative_loss(log_probs, torch.zeros(len(ratios)), reference, completion, params(**settings))
    return loss.item(), torch.autograd.grad(loss, log_probs)[0].tolist()


def test_dapo_lets_a_ratio_rise_further_than_fall():
    assert loss_of([1.25, 1.5], 1.0) == (pytest.approx(-2.4), [0, 0])
    assert loss_of([1.25, 1.5], 1.0, variant="dapo") == (pytest.approx(-1.25 - 1.28), pytest.approx([-1.25, 0]))
    assert loss_of([0.75], -1.0, variant="dapo") == (pytest.approx(0.8), [0])


def test_gspo_clips_the_geometric_mean_of_a_sequence():
    assert loss_of([2, 0.5], 1.0, variant="gspo") == (pytest.approx(-2), pytest.approx([-1, -1]))
    assert loss_of([2, 0.6], 1.0, variant="gspo") == (pytest.approx(-2 * 1.0004), [0, 0])


def test_rloo_weighs_by_the_whole_sequences_ratio():
    assert loss_of([2, 0.55], 1.0, variant="rloo")[1] == pytest.approx([-1.1, -1.1])


def test_the_kl_penalty_pulls_towards_the_reference():
    loss, gradient = loss_of([1.0], 0.0, torch.tensor([math.log(2)]), kl_coef=0.5)
    assert (loss, gradient) == (pytest.approx(0.5 * (2 - 1 - math.log(2))), pytest.approx([0.5 * (1 - 2)]))
