import subprocess
import sys
from pathlib import Path

import pytest

import paceline
from paceline.plan import plan_run
from paceline.spec import SpecError, load_spec, parse_spec
from tests.tiny_envs import env, greedy_return

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN = {"code": [str(Path(__file__).with_name("own_parts.py"))], "compile": False, "stop": {"iterations": 2}}
REPLAY = {"params.learning_starts": 8, "params.batch_size": 8}
SMALL = {
    "ppo-corridor": {"params.rollout_length": 4, "params.epochs": 1, "evaluation": None},
    "ppo-residual": {"params.rollout_length": 4, "params.epochs": 1},
    "sac-recency": REPLAY | {"buffer.middleware.0.custom.kwargs.newest": 2},
    "simple_q-munchausen": REPLAY,
}


def example(name, iterations, **changes):
    settings = SMALL[name] | {"compile": False, "stop": {"iterations": iterations}} | changes
    return load_spec(EXAMPLES / f"{name}.yaml", settings)


def train(spec, out, **options):
    result = paceline.train(spec, out, **options)
    assert result.status == "succeeded", result.reason
    return result


@pytest.mark.parametrize("name", SMALL)
def test_each_example_resumes_exactly(name, tmp_path):
    whole = train(example(name, 30), tmp_path / "whole")
    train(example(name, 13), tmp_path / "parts")
    assert train(example(name, 30), tmp_path / "parts", resume=True).weights_sha256 == whole.weights_sha256


def test_a_network_of_ones_own_learns_and_its_policy_loads_in_a_new_process(tmp_path):
    changes = {"env": env("Match", delayed=True), "params.learning_rate": 0.01, "params.rollout_length": 8}
    train(example("ppo-residual", 80, **changes), tmp_path)
    assert greedy_return(policy := paceline.load_policy(tmp_path, trust_code=True)) > 0.75
    script = "import sys, paceline; p = paceline.load_policy(sys.argv[1], trust_code=True)\n"
    script += "print([p.act([x, 0, 0]) for x in (-1, 0, 1)])"
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.strip() == str([policy.act([x, 0, 0]) for x in (-1, 0, 1)])


def test_an_algorithm_of_ones_own_learns_and_reports_its_metric(tmp_path):
    changes = {"env": env("Match", delayed=True), "network.hidden": [32], "params.batch_size": 64}
    result = train(example("simple_q-munchausen", 500, **changes, **{"params.learning_rate": 0.003}), tmp_path)
    assert greedy_return(paceline.load_policy(tmp_path, trust_code=True)) > 0.75
    assert -0.9 <= result.metrics["policy/bonus"] < 0


def test_a_middleware_of_ones_own_changes_what_is_learnt(tmp_path):
    narrow = train(example("sac-recency", 20), tmp_path / "narrow")
    wide = train(example("sac-recency", 20, **{"buffer.middleware.0.custom.kwargs.newest": 99}), tmp_path / "wide")
    assert narrow.weights_sha256 != wide.weights_sha256


def test_a_reward_of_ones_own_counts_with_its_weight(tiny_model, tmp_path):
    (tmp_path / "data.csv").write_text("prompt,answer\nab,1\ncd,2\n")
    changes = {"model": tiny_model("llama"), "dataset": str(tmp_path / "data.csv"), "stop.iterations": 1}
    metrics = train(load_spec(EXAMPLES / "grpo-brevity.yaml", changes), tmp_path / "run").metrics
    assert metrics["reward/wasted_characters"] > 1
    expected = metrics["reward/numeric_answer"] - 0.05 * metrics["reward/wasted_characters"]
    assert metrics["reward/mean"] == pytest.approx(expected)


def test_a_module_may_take_images_and_hold_constants_dropout_and_unused_weights(tmp_path):
    spec = OWN | {"algorithm": "ppo", "env": env("Match", observations="image_and_vector")}
    spec |= {"network": {"encoder": "own_parts:Mixed"}, "params": {"rollout_length": 2, "epochs": 1}}
    assert train(spec, tmp_path).metrics["policy/kl"] == pytest.approx(0, abs=1e-6)  # Acting saw what learning sees.
    assert paceline.load_policy(tmp_path, trust_code=True).weights["statistics.policy.encoder.projection"].shape == (
        4,
        4,
    )


def test_a_model_and_a_feed_can_be_replaced_too(tmp_path):
    model = {"model": {"id": "own_parts:Stubborn", "kwargs": {"action": 2}}}
    train(OWN | {"algorithm": "dqn", "env": env("Match"), "parts": model}, tmp_path / "model")
    assert [paceline.load_policy(tmp_path / "model", trust_code=True).act([x]) for x in (-1, 1)] == [
        1,
        1,
    ]  # Actions start at -1.
    feed = {"feed": {"id": "own_parts:Repeating", "kwargs": {"times": 3}}}
    assert train(OWN | {"algorithm": "a2c", "env": env("Match"), "parts": feed}, tmp_path / "feed").updates == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": {"encoder": "Mixed"}}, "network.encoder.id: should be module:Name"),
        ({"network": {"encoder": "own_parts:Nope"}}, "network.encoder: cannot use own_parts:Nope.*no attribute"),
        ({"parts": {"learner": "absent:Learner"}}, "parts.learner: .*Is its file listed under code"),
        ({"parts": {"model": {"id": "own_parts:Stubborn", "kwargs": {"acton": 1}}}}, "parts.model: .*'acton'"),
        ({"buffer": {"middleware": [{"own_parts:Stage": {}}]}}, "Write your own middleware as custom"),
        ({"algorithm": "own_parts:Marked"}, "algorithm: .*Name your classes under parts"),
    ],
)
def test_a_part_that_cannot_be_had_is_refused_before_the_run(settings, message):
    with pytest.raises(SpecError, match=message):
        plan_run(parse_spec(OWN | {"algorithm": "dqn", "env": "CartPole-v1"} | settings))


def test_a_module_that_gives_no_rows_of_features_is_told_so(tmp_path):
    spec = OWN | {"algorithm": "ppo", "env": "CartPole-v1", "network": {"encoder": "own_parts:Unbatched"}}
    assert "own_parts:Unbatched should return features as [batch, width]" in paceline.train(spec, tmp_path).reason


def test_a_spec_lists_what_it_would_import_without_importing_it():
    document = {"algorithm": "dqn", "env": {"id": "a:Env-v0", "wrappers": ["b:W"]}, "network": {"encoder": "c:Net"}}
    spec = parse_spec(document | {"parts": {"feed": "d:Feed"}, "buffer": {"middleware": ["priority", "e:Stage"]}})
    assert dict(parse_spec(spec.document()).module_references()) == {
        "env": "a:Env-v0",
        "env.wrappers.0": "b:W",
        "network.encoder": "c:Net",
        "parts.feed": "d:Feed",
        "buffer.middleware.1": "e:Stage",
    }


@pytest.mark.slow
def test_own_parts_reach_rollout_workers_and_learners(tmp_path):
    spec = OWN | {"algorithm": "a2c", "env": "CartPole-v1", "parts": {"learner": "own_parts:Marked"}}
    spec |= {"code": [*OWN["code"], str(EXAMPLES / "residual.py")], "network": {"encoder": "residual:Residual"}}
    together = train(spec | {"workers": {"rollout": 1, "learners": 2}}, tmp_path / "a2c")
    apart = train(spec | {"algorithm": "a3c", "workers": {"rollout": 1}}, tmp_path / "a3c")
    assert (together.metrics["policy/mark"], apart.metrics["policy/mark"]) == pytest.approx((7, 7))


@pytest.mark.slow
def test_a_middleware_of_ones_own_reaches_remote_shards(tmp_path):
    changes = {"algorithm": "apex_ddpg", "workers.rollout": 1, "params.remote_shards": True, "params.replay_shards": 1}
    assert train(example("sac-recency", 3, **changes), tmp_path).updates > 0


@pytest.mark.slow
def test_own_parts_compile_and_a_change_to_them_is_never_served_from_the_cache(tmp_path):
    changes = {"code": ["munchausen.py", "residual.py"], "network": {"encoder": "residual:Residual", "hidden": []}}
    for bonus in (0.9, 0.0):
        changes["parts.learner.kwargs.bonus"] = bonus
        eager, traced = (
            train(example("simple_q-munchausen", 5, **changes, compile=on), tmp_path / f"{bonus}{on}")
            for on in (False, True)
        )
        assert traced.compiled
        for name in ("loss/q", "policy/bonus"):
            assert traced.metrics[name] == pytest.approx(eager.metrics[name], rel=1e-2)


def test_code_inside_a_policys_file_runs_only_when_trusted(tmp_path):
    (code := tmp_path / "own.py").write_text((EXAMPLES / "residual.py").read_text())
    spec = {"algorithm": "a2c", "env": "CartPole-v1", "code": [str(code)], "stop": {"iterations": 1}}
    paceline.train(spec | {"network": {"encoder": "own:Residual"}}, tmp_path / "network")
    paceline.train(spec, tmp_path / "env")
    with pytest.raises(ValueError, match=r"own network.*trust_code=True"):
        paceline.load_policy(tmp_path / "network")
    paceline.load_policy(tmp_path / "env").make_env().close()
    code.unlink()
    with pytest.raises(ValueError, match=r"only inside the policy's file.*--trust-code"):
        paceline.load_policy(tmp_path / "env").make_env()
    paceline.load_policy(tmp_path / "env", trust_code=True).make_env().close()
