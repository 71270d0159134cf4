import numpy as np
import pytest
import torch

from paceline.spec import SpecError
from tests.nets.test_models import build

SMOOTH = {"state_dependent_noise": True, "initial_log_std": -1.5}
SMALL = {"hidden": [8]}


def test_actions_are_spread_as_the_log_probability_says():
    model, on_numpy, on_torch, rng = build("ppo", "box", params=SMOOTH, network=SMALL)
    outputs = model.actor(on_numpy, np.full((20_000, 1), 0.7, np.float32))
    actions = model.distribution.sample(on_numpy, outputs, model.distribution.noise(rng, (1, 20_000))[0])
    fitted = torch.distributions.Normal(torch.tensor(actions.mean(0)), torch.tensor(actions.std(0)))
    expected = fitted.log_prob(torch.tensor(actions[:5])).sum(-1)
    np.testing.assert_allclose(model.distribution.log_prob(on_numpy, outputs[:5], actions[:5]), expected, atol=0.1)
    entropy = model.distribution.entropy(on_torch, torch.tensor(outputs[:1]))
    assert entropy.item() == pytest.approx(fitted.entropy().sum().item(), abs=0.03)


def test_sac_learns_from_the_distribution_that_it_acts_with():
    model, w, _, rng = build("sac", "box", params=SMOOTH, network=SMALL)
    features = np.full((20_000, 1), 0.7, np.float32)
    acted = np.arctanh(model.act(w, features, model.noise(rng, (1, 20_000), 1)[0]))
    means, log_std = model.gaussian(w, features[:1], 0)
    np.testing.assert_allclose(acted.mean(0), means[0], atol=0.01)
    np.testing.assert_allclose(acted.std(0), np.exp(log_std[0]), rtol=0.03)
    np.testing.assert_allclose(model.act(w, features[:1], 0), np.tanh(means))


@pytest.mark.parametrize(("every", "changes"), [(None, []), (3, [3, 6])])
def test_one_state_gets_one_action_until_the_noise_is_drawn_again(every, changes):
    model, w, _, rng = build("sac", "box", params=SMOOTH | {"noise_resample_every": every}, network=SMALL)
    actions = [model.act(w, np.ones((2, 1), np.float32), noise) for noise in model.noise(rng, (8, 2), 1)]
    assert [step for step in range(1, 8) if (actions[step] != actions[step - 1]).any()] == changes
    assert (actions[0][0] != actions[0][1]).all()


def test_the_entropy_bonus_does_not_reach_an_on_policy_actors_layers():
    model, _, w, _ = build("ppo", "box", params=SMOOTH, network=SMALL)
    hidden, log_std = w["policy.actor.0.weight"].requires_grad_(), w["policy.log_std"].requires_grad_()
    model.distribution.entropy(w, model.actor(w, torch.ones(1, 1))).sum().backward()
    assert not hidden.grad.any()
    assert log_std.grad.any()


def test_discrete_actions_are_refused():
    with pytest.raises(SpecError, match=r"params.state_dependent_noise: is for continuous actions"):
        build("ppo", params=SMOOTH)
