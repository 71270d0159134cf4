import pytest
import torch

import paceline
from paceline.loops.feeds.replay import Replay
from tests.tiny_envs import env

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CASES = [
    ("ppo", {"env": "CartPole-v1", "network": {"memory": "lstm"}}),
    ("dqn", {"env": env("Match", observations="image")}),
    ("td3", {"env": "Pendulum-v1"}),
    ("sac", {"env": "Pendulum-v1"}),
]


def losses(out, algorithm, **settings):
    result = paceline.train({"algorithm": algorithm, "stop": {"env_steps": 1024}} | settings, out)
    assert result.status == "succeeded", result.reason
    return {key: value for key, value in result.metrics.items() if key.startswith("loss/")}


@pytest.mark.parametrize("graphed", [False, True])
@pytest.mark.parametrize(("algorithm", "settings"), CASES)
def test_a_gpu_gives_the_losses_of_the_cpu(algorithm, settings, graphed, tmp_path):
    on_cpu = losses(tmp_path / "cpu", algorithm, device="cpu", compile=False, **settings)
    on_gpu = losses(tmp_path / "gpu", algorithm, device="cuda", compile=graphed, **settings)
    assert on_gpu == pytest.approx(on_cpu, rel=2e-2, abs=1e-3)


def test_an_update_does_not_wait_for_the_gpu(tmp_path, monkeypatch):
    replay = Replay.replay

    def without_waiting(feed, sizes):
        torch.cuda.set_sync_debug_mode("error")
        try:
            replay(feed, sizes)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Replay, "replay", without_waiting)
    assert losses(tmp_path, "sac", env="Pendulum-v1", device="cuda", compile=True)


@pytest.mark.parametrize("share", [0.5, 1])
def test_two_learners_on_gpus_give_the_losses_of_one(share, tmp_path):
    if torch.cuda.device_count() < 2 * share:
        pytest.skip("needs two GPUs")
    settings = {"env": "Pendulum-v1", "device": "cuda"}
    two = losses(tmp_path / "two", "sac", workers={"learners": 2, "gpus_per_learner": share}, **settings)
    assert two == pytest.approx(losses(tmp_path / "one", "sac", **settings), rel=2e-2, abs=1e-3)
