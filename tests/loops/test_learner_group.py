from pathlib import Path

import psutil
import pytest

import paceline
from paceline.spec.events import Report

REPLAY = {"learning_starts": 40, "batch_size": 15}
SLOW = pytest.mark.slow


def train(out, algorithm, learners, on_event=None, resume=False, **settings):
    spec = {"algorithm": algorithm, "env": "CartPole-v1", "compile": False, "network": {"hidden": [16]}}
    workers = {"learners": learners, "rollout": settings.pop("rollout", 0)}
    return paceline.train(spec | {"workers": workers, "stop": {"env_steps": 96}} | settings, out, resume, on_event)


def learning_metrics(result):
    assert result.status == "succeeded", result.reason
    return {key: x for key, x in result.metrics.items() if key.startswith(("loss/", "policy/", "value/", "optimizer/"))}


@pytest.mark.parametrize(
    ("algorithm", "learners", "settings"),
    [
        # Minibatches of 23, 23, 1 and 1 row: uneven, and then none at all for one rank.
        ("ppo", 2, {"num_envs": 1, "rollout": 1, "params": {"rollout_length": 47, "minibatch_size": 23, "epochs": 2}}),
        ("dqn", 2, {"params": REPLAY, "dispatch": {"update": {"remainder": "pad", "micro_batch_tokens": 3}}}),
        pytest.param("a2c", 3, {"num_envs": 2, "network": {"memory": "lstm"}, "dispatch": "balanced"}, marks=SLOW),
        pytest.param("td3", 2, {"env": "Pendulum-v1", "params": REPLAY, "dispatch": "round-robin"}, marks=SLOW),
        pytest.param("sac", 2, {"env": "Pendulum-v1", "params": REPLAY, "dispatch": "padded"}, marks=SLOW),
        pytest.param("simple_q", 2, {"params": REPLAY, "compile": True}, marks=SLOW),
    ],
)
def test_several_learners_give_one_learners_losses_and_weights(algorithm, learners, settings, tmp_path):
    one = train(tmp_path / "one", algorithm, 1, **settings | {"compile": False})
    several = train(tmp_path / "several", algorithm, learners, **settings)
    assert learning_metrics(several) == pytest.approx(learning_metrics(one), rel=1e-3, abs=1e-5)
    expected, found = (paceline.load_policy(result.folder).weights for result in (one, several))
    assert max(abs(found[name] - expected[name]).max() for name in expected) < 1e-4


def test_each_rank_reports_its_load_and_a_resumed_group_ends_with_the_same_weights(tmp_path):
    settings = {"num_envs": 1, "params": {"rollout_length": 5}, "dispatch": "padded"}
    whole = train(tmp_path / "whole", "a2c", 2, **settings, stop={"iterations": 4})
    loads = [[whole.metrics[f"dispatch/learner_{rank}/{name}"] for name in ("rows", "padding")] for rank in (0, 1)]
    assert sorted(loads) == [[2, 1], [3, 0]]
    assert whole.metrics["dispatch/learner_1/busy_seconds"] > 0
    train(tmp_path / "parts", "a2c", 2, **settings, stop={"iterations": 2})
    resumed = train(tmp_path / "parts", "a2c", 2, resume=True, **settings, stop={"iterations": 4})
    assert resumed.weights_sha256 == whole.weights_sha256


def runs_gloo(process):
    return any("gloo" in name.read_text() for name in Path(f"/proc/{process.pid}/task").glob("*/comm"))


@SLOW
def test_a_dead_learner_fails_the_run_and_leaves_its_checkpoint(tmp_path):
    def kill_one(event):
        if isinstance(event, Report) and event.seq == 2:
            children = psutil.Process().children(recursive=True)
            next(child for child in children if runs_gloo(child)).kill()

    result = train(tmp_path, "a2c", 2, kill_one, stop={"iterations": 1000})
    assert (result.status, "Worker" in result.reason) == ("failed", True)
    assert paceline.load_policy(tmp_path).act([0, 0, 0, 0]) in (0, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dispatch": {"update": {"remainder": "error"}}, "params": {"batch_size": 7}}, "dispatch: 7 rows fall on 2"),
        ({"dispatch": "balenced"}, "dispatch: unknown profile 'balenced'. Did you mean balanced"),
        ({"dispatch": {"update": {"splitt": "balanced"}}}, "dispatch.update.splitt: unknown key"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_before_training(settings, message, tmp_path):
    with pytest.raises(paceline.SpecError, match=message):
        train(tmp_path, "dqn", 2, **settings)
