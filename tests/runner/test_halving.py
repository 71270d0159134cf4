import os
import signal

import pytest

import paceline

BASE = {"algorithm": "a2c", "env": "CartPole-v1", "compile": False, "stop": {"iterations": 8}}
SWEEP = BASE | {"sweep": {"params.learning_rate": [4e-3, 1e-3, 3e-3, 2e-3]}}
SWEEP["search"] = {"halving": {"factor": 2, "metric": "optimizer/learning_rate", "goal": "min"}}
EXPECTED = [("cancelled", 2), ("succeeded", 8), ("cancelled", 2), ("cancelled", 4)]


def test_poor_settings_stop_at_their_rung_and_the_best_ends_as_it_would_alone(tmp_path):
    results = paceline.train_all(SWEEP, out=tmp_path / "sweep")
    alone = paceline.train(BASE | {"params": {"learning_rate": 1e-3}}, out=tmp_path / "alone")
    assert [(result.status, result.iterations) for result in results] == EXPECTED
    assert results[1].weights_sha256 == alone.weights_sha256
    assert "at 4 iterations: this setting's optimizer/learning_rate was 0.002" in results[3].reason


def test_a_sweep_that_is_interrupted_and_resumed_comes_to_the_same_verdicts(tmp_path):
    def interrupt(report):
        if report.iteration == 3:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        paceline.train_all(SWEEP, out=tmp_path, on_report=interrupt)
    for _ in range(2):
        results = paceline.train_all(SWEEP, out=tmp_path, resume=True)
        assert [(result.status, result.iterations) for result in results] == EXPECTED


def test_an_evaluation_that_is_due_at_the_rung_counts_though_the_rollout_ends_past_it(tmp_path):
    """Rollouts of 16 steps pass the rung of 40 at step 48, where the first evaluation is made."""
    sweep = SWEEP | {"num_envs": 1, "stop": {"env_steps": 80}, "evaluation": {"every_steps": 40, "episodes": 1}}
    sweep |= {"sweep": {"env.kwargs.max_episode_steps": [2, 3]}, "search": {"halving": {"factor": 2}}}
    short, long = paceline.train_all(sweep, out=tmp_path)
    assert (short.status, short.env_steps, long.status) == ("cancelled", 48, "succeeded")
    assert "eval/return_mean was 2" in short.reason
