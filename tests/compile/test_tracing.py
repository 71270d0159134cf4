from collections import Counter
from contextlib import ExitStack

import pytest
import torch

import paceline
from paceline.compile import tracing
from paceline.plan import plan_run
from paceline.runner.agent_training import AgentTraining
from paceline.spec import parse_spec
from paceline.spec.defaults import PROFILES
from paceline.spec.fields import Schedule
from paceline.storage.run_folder import RunFolder
from tests.tiny_envs import env

KINDS = {"discrete": "discrete", "bounded continuous": "box"}
CASES = [(name, KINDS[kind], {}) for name, profile in PROFILES.items() for kind in profile.actions if kind in KINDS]
LSTM = {"network": {"memory": "lstm", "memory_size": 8}, "params": {"rollout_length": 4}}
CASES += [
    ("ppo", "multi_discrete", LSTM),
    ("appo", "discrete", LSTM),
    ("dqn", "discrete", {"env": env("Match", observations="image_and_vector"), "normalize": {"observations": True}}),
    ("sac", "box", {"precision": "bf16"}),
    ("sac", "box", {"params": {"state_dependent_noise": True, "optimizer": "rmsprop", "critic_learning_rate": 0.01}}),
    ("ppo", "box", {"params": {"state_dependent_noise": True, "kl_coef": 0.2, "kl_target": 0.01, "max_value_loss": 1}}),
]


def steps_of(algorithm, actions, settings):
    """Return a learner's steps, with inputs that are random but valid."""
    spec = parse_spec(
        {"algorithm": algorithm, "env": env("Match", actions=actions), "network": {"hidden": [16]}} | settings
    )
    steps = AgentTraining(spec, plan_run(spec), "cpu", ExitStack()).updater.steps
    generator = torch.Generator().manual_seed(0)
    for step in steps:
        for column in step.columns.values():
            noise = torch.rand(column.shape, generator=generator).numpy()
            column[...] = noise if column.dtype.kind == "f" else noise * 255 if column.dtype == "u1" else noise < 0.3
    return steps


@pytest.mark.parametrize(("algorithm", "actions", "settings"), CASES)
def test_a_traced_update_does_what_the_eager_one_does(algorithm, actions, settings):
    for step in steps_of(algorithm, actions, settings):
        graph = tracing.trace(step.apply, step.inputs)
        eager, traced = ([tensor.clone() for tensor in step.inputs] for _ in range(2))
        for _ in range(3):
            step.apply(*eager)
            graph(*traced)
        tolerance = 2e-2 if settings.get("precision") else 1e-4
        torch.testing.assert_close(traced, eager, atol=tolerance, rtol=tolerance)
        assert sum(not torch.equal(*pair) for pair in zip(eager, step.inputs, strict=True)) >= 2


@pytest.mark.parametrize(("algorithm", "actions", "settings"), CASES)
def test_an_update_reads_no_value_back_and_makes_no_tensor_on_the_host(algorithm, actions, settings):
    # Tensors on the meta device have no values, and mix with no others: what a CUDA graph needs, checked without one.
    for step in steps_of(algorithm, actions, settings):
        assert step.apply(*(tensor.to("meta") for tensor in step.inputs)).is_meta


@pytest.mark.parametrize("algorithm", ["ppo", "appo", "dqn", "td3", "sac"])
def test_no_number_in_params_is_baked_into_a_graph(algorithm):
    defaults = PROFILES[algorithm].params()
    changed = {name: 0.123 for name, value in defaults if isinstance(value, float | Schedule)}
    changed |= {
        name: 7 for name in ("epochs", "n_step", "target_update_every", "policy_delay") if name in dict(defaults)
    }
    actions = "discrete" if algorithm == "dqn" else "box"
    first, second = (
        [tracing.fingerprint(tracing.trace(step.apply, step.inputs)) for step in steps_of(algorithm, actions, settings)]
        for settings in ({}, {"params": changed})
    )
    assert first == second


def mean_losses(result):
    """Over all updates, because a traced run's reports fall elsewhere than an eager one's."""
    means, before = Counter(), 0
    for report in RunFolder(result.folder).reports():
        share, before = (report.updates - before) / result.updates, report.updates
        means.update({key: share * x for key, x in report.metrics.items() if key.startswith("loss/")})
    assert means
    return dict(means)


@pytest.mark.parametrize(
    ("algorithm", "name", "params"),
    [
        ("ppo", "Pendulum-v1", {"epochs": 2, "minibatch_size": 300}),
        pytest.param("dqn", "CartPole-v1", {"learning_starts": 1000}, marks=pytest.mark.slow),
        pytest.param("sac", "Pendulum-v1", {"learning_starts": 1020}, marks=pytest.mark.slow),
    ],
)
def test_a_compiled_run_matches_an_eager_one_and_is_compiled_once(algorithm, name, params, tmp_path, monkeypatch):
    monkeypatch.setenv("PACELINE_CACHE_DIR", str(tmp_path / "cache"))
    spec = {"algorithm": algorithm, "env": name, "params": params, "stop": {"env_steps": 1024}, "compile": True}
    eager = paceline.train(spec | {"compile": False}, tmp_path / "eager")
    traced = paceline.train(spec, tmp_path / "traced")
    assert (eager.compiled, traced.compiled) == (False, True)
    assert mean_losses(traced) == pytest.approx(mean_losses(eager), rel=1e-3, abs=1e-4)
    weights = [paceline.load_policy(tmp_path / folder).weights for folder in ("eager", "traced")]
    for key in weights[0]:
        assert abs(weights[0][key] - weights[1][key]).mean() < 1e-5

    with monkeypatch.context() as patch:
        patch.delattr(tracing, "trace")
        assert paceline.train(spec, tmp_path / "again").weights_sha256 == traced.weights_sha256
        swept = paceline.train(spec | {"params": params | {"learning_rate": 0.01}}, tmp_path / "swept")
        assert swept.status == "succeeded"
        assert swept.weights_sha256 != traced.weights_sha256

    (pointer,) = tmp_path.glob("cache/steps/*.txt")
    pointer.write_text("damaged")
    monkeypatch.delattr(tracing, "build")
    assert paceline.train(spec, tmp_path / "mended").weights_sha256 == traced.weights_sha256
