import subprocess
import sys

import pytest

from paceline.plan import plan_run
from paceline.spec import SpecError, parse_spec
from tests.tiny_envs import env


def plan(algorithm="ppo", **settings):
    return plan_run(parse_spec({"algorithm": algorithm, "env": "CartPole-v1"} | settings))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"algorithm": "td3"},
            r"env: td3 needs bounded continuous actions, but CartPole-v1 has Discrete\(2\). Try.*dqn",
        ),
        ({"algorithm": "dqn", "env": "Pendulum-v1"}, "env: dqn needs discrete actions.*Try.*td3"),
        ({"env": "CartPol-v1"}, "env: cannot make CartPol-v1.*Did you mean: `CartPole`"),
        ({"env": {"id": "CartPole-v1", "kwargs": {"colour": 1}}}, "env: .*colour"),
        ({"code": ["missing.py"]}, "code: FileNotFoundError.*missing.py"),
        ({"workers": {"rollout": 4000}}, r"workers.rollout: needs 4000 workers, and \d+ cores hold"),
        ({"env": {"id": "FrozenLake-v1", "kwargs": {"is_slippery": "no"}}}, "is_slippery should be true or false"),
        ({"network": {"hidden": [16_384] * 16}}, "network.hidden: the weights"),
        ({"algorithm": "impala", "buffer": {"size": 10}}, "buffer.size: holds 10 steps, and one update needs 256."),
        ({"algorithm": "dqn", "buffer": {"size": 1e14}}, "buffer.size: the buffer would take [0-9,]+ GB"),
    ],
)
def test_what_cannot_run_is_refused_before_training(settings, message):
    with pytest.raises(SpecError, match=message):
        plan(**settings)


@pytest.mark.parametrize("algorithm", ["ddpg", "td3", "sac"])
def test_squashing_algorithms_refuse_unbounded_actions(algorithm):
    with pytest.raises(SpecError, match=r"bounded continuous actions.*Try.*ppo"):
        plan(algorithm, env=env("Match", actions="unbounded"))


def test_an_error_in_a_users_file_names_its_line(tmp_path):
    (tmp_path / "broken.py").write_text("import math\nmath.sqrt(-1)\n")
    with pytest.raises(SpecError, match=r"code: broken\.py, line 2: ValueError"):
        plan(code=[tmp_path / "broken.py"])


def test_auto_compiles_only_runs_that_repay_it():
    assert not plan(stop={"env_steps": 100_000}).traced
    assert plan(stop={"env_steps": 10_000_000}).traced


def test_without_a_compiler_auto_runs_eagerly_and_true_is_refused(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    long = plan(stop={"env_steps": 10_000_000})
    assert (long.traced, long.lacks_compiler) == (False, True)
    with pytest.raises(SpecError, match=r"compile: .*install g\+\+"):
        plan(compile=True)


def test_checking_and_acting_load_neither_torch_nor_ray():
    modules = "paceline, paceline.plan, paceline.local, paceline.collectors.on_policy, paceline.collectors.transitions"
    script = f"import sys, {modules}; print(sorted({{'torch', 'ray', 'django'}} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
