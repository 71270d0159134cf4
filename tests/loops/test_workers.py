import pytest

import paceline
from tests.tiny_envs import env


def train(out, algorithm, **settings):
    spec = {"algorithm": algorithm, "env": "CartPole-v1", "compile": False, "network": {"hidden": [16]}}
    return paceline.train(spec | {"stop": {"env_steps": 3000}} | settings, out)


@pytest.mark.parametrize("algorithm", ["a2c", "impala"])
def test_a_worker_that_dies_is_replaced_and_the_run_goes_on(algorithm, tmp_path):
    dying = env("Faulty", fault="exit", at=40, once=str(tmp_path / "died"))
    result = train(tmp_path / "run", algorithm, env=dying, workers={"rollout": 2})
    assert result.status == "succeeded"
    assert result.metrics["dispatch/workers_replaced"] >= 1
    assert any("was replaced" in notice for notice in result.notices)
    assert not result.reproducible


@pytest.mark.slow
def test_a_worker_that_can_only_die_fails_the_run(tmp_path):
    result = train(tmp_path, "impala", env=env("Faulty", fault="exit", at=1))
    assert result.status == "failed"
    assert "died 3 times in a row" in result.reason


def test_vtrace_meets_real_lag_and_appo_uses_each_trajectory_twice(tmp_path):
    metrics = train(tmp_path, "appo").metrics
    assert metrics["policy/lag"] >= 1
    assert metrics["policy/kl"] > 0
    assert metrics["buffer/samples_per_insert"] == 2


@pytest.mark.parametrize("remote", [False, True])
def test_apex_fills_all_its_shards_and_holds_the_replay_ratio(remote, tmp_path):
    params = {"remote_shards": remote, "learning_starts": 0, "n_step": 1, "train_every": 8}
    result = train(tmp_path, "apex", params=params, buffer={"size": 1000}, workers={"rollout": 1})
    assert (result.metrics["buffer/size"], result.updates) == (1000, result.env_steps // 8)
