import numpy as np
import pytest
import torch

from paceline.nets.models import build_model
from paceline.nets.torch_backend import TorchBackend
from paceline.nets.weights import Weights
from paceline.plan import plan_run
from paceline.spec import parse_spec
from tests.tiny_envs import env


def build(algorithm, actions="discrete", observations="box", **settings):
    spec = parse_spec(
        {"algorithm": algorithm, "env": env("Match", actions=actions, observations=observations)} | settings
    )
    model, rng = build_model(spec, plan_run(spec).spaces), np.random.default_rng(0)
    flat = {group: a + rng.normal(0, 0.1, a.shape).astype("f4") for group, a in model.layout.initial(rng).items()}
    on_torch = Weights(TorchBackend(), model.layout.views({group: torch.tensor(a) for group, a in flat.items()}))
    return model, model.bind(flat), on_torch, rng


@pytest.mark.parametrize("actions", ["discrete", "multi_discrete", "box"])
def test_log_probabilities_and_entropy_match_torchs_distributions_on_both_backends(actions):
    model, on_numpy, on_torch, rng = build("ppo", actions)
    outputs = rng.normal(size=(6, model.spaces.actions.width)).astype("f4")
    taken = model.distribution.sample(on_numpy, outputs, model.distribution.noise(rng, (6,)))
    logits, chosen = torch.tensor(outputs), torch.tensor(taken).reshape(6, -1)
    if actions == "box":
        scales = on_torch["policy.log_std"].exp()[0]
        parts = [torch.distributions.Normal(mean, scale) for mean, scale in zip(logits.T, scales, strict=True)]
    else:
        parts = [torch.distributions.Categorical(logits=x) for x in logits.split(model.spaces.actions.counts, -1)]
    expected = sum(part.log_prob(column) for part, column in zip(parts, chosen.T, strict=True))
    np.testing.assert_allclose(model.distribution.log_prob(on_numpy, outputs, taken), expected, atol=1e-5)
    torch.testing.assert_close(model.distribution.log_prob(on_torch, logits, torch.tensor(taken)), expected)
    entropy = model.distribution.entropy(on_torch, logits).expand(6)
    torch.testing.assert_close(entropy, sum(part.entropy() for part in parts))


def test_choices_are_drawn_with_their_softmax_frequencies():
    model, w, _, rng = build("ppo")
    drawn = model.distribution.sample(
        w, np.log(np.float32([[0.1, 0.3, 0.6]])), model.distribution.noise(rng, (20_000,))
    )
    assert np.bincount(drawn) / 20_000 == pytest.approx([0.1, 0.3, 0.6], abs=0.015)


def test_epsilon_is_the_chance_of_a_uniform_action():
    model, w, _, rng = build("dqn")
    features = np.ones((30_000, 1), np.float32)
    shares = np.bincount(model.act(w, features, model.noise(rng, (1, 30_000), 0.3)[0])) / 30_000
    assert sorted(shares) == pytest.approx([0.1, 0.1, 0.8], abs=0.01)


def test_acting_step_by_step_sees_what_learning_sees_over_whole_sequences():
    model, on_numpy, on_torch, rng = build("ppo", observations="image_and_vector", network={"memory": "lstm"})
    parts = [rng.random((2, 5, 1), np.float32), rng.integers(256, size=(2, 5, 3, 12, 12), dtype=np.uint8)]
    ended = np.array([[0, 1, 0, 0, 0], [0, 0, 0, 1, 0]], bool)
    start = memory = [rng.normal(size=(2, 64)).astype("f4") for _ in range(2)]
    stepped = []
    for step in range(5):
        features, memory = model.observe(on_numpy, [part[:, step] for part in parts], memory)
        stepped.append(features)
        memory = [part * ~ended[:, step, None] for part in memory]
    rows = [torch.tensor(part).flatten(0, 1) for part in parts]
    unrolled = model.unroll(on_torch, rows, list(map(torch.tensor, start)), torch.tensor(ended))
    np.testing.assert_allclose(unrolled.reshape(2, 5, -1), np.stack(stepped, 1), atol=1e-3)


def test_actor_and_critic_have_their_own_widths_behind_the_layers_that_they_share():
    _, w, _, _ = build("ppo", network={"shared_hidden": [5], "hidden": [6], "critic_hidden": [7, 8]})
    shapes = [array.shape for name, array in w.items() if name.endswith("weight")]
    assert shapes == [(1, 5), (5, 6), (6, 3), (5, 7), (7, 8), (8, 1)]


@pytest.mark.parametrize(("initialization", "orthogonal"), [("orthogonal", True), ("uniform", False)])
def test_weights_start_as_the_spec_says(initialization, orthogonal):
    model, _, _, rng = build("ppo", network={"initialization": initialization})
    weight = model.bind(model.layout.initial(rng))["policy.actor.1.weight"]
    assert np.allclose(weight @ weight.T, 2 * np.eye(64), atol=1e-4) == orthogonal
