import stat

import httpx
import numpy as np
import onnxruntime
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import paceline
from paceline.client import ServerError
from tests.server.live import ENDLESS, SHORT

ENV = """
import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
from pole_settings import LIMIT

print("registering the short pole")
gymnasium.register("ShortPole-v0", CartPoleEnv, max_episode_steps=LIMIT)
"""


@pytest.fixture
def client(server):
    with paceline.Client(data_dir=server.folder) as client:
        yield client


def test_a_notebooks_day(client, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short_pole.py").write_text(ENV)
    (tmp_path / "pole_settings.py").write_text("LIMIT = 5")
    spec = SHORT | {"env": "ShortPole-v0", "code": ["short_pole.py"]}
    run = client.submit(spec, {"seed": 4}, key="day")
    assert client.submit(spec, {"seed": 4}, key="day").id == run.id == client.latest().id

    streamed = [report.model_dump() for report in run.stream()]
    assert (run.status, run.seed) == ("succeeded", 4)
    assert streamed == server.api.get(f"/runs/{run.id}/reports/").json()["results"]
    history = run.history("episode/length_mean")
    assert list(history.index) == list(range(1, run.seq + 1))
    assert list(history.iloc[-1][["env_steps", "episode/length_mean"]]) == [run.env_steps, 5]
    scalars = EventAccumulator(str(run.write_tensorboard("board"))).Reload().Scalars("episode/length_mean")
    assert [scalar.step for scalar in scalars] == list(history.dropna()["env_steps"])
    assert "registering the short pole" in run.logs()[0]

    (tmp_path / "short_pole.py").unlink()
    assert paceline.evaluate(run.policy(), episodes=2).returns == [5, 5]
    assert stat.S_IMODE((server.folder / "server.json").stat().st_mode) == 0o600


def test_bad_specs_raise_what_they_would_locally(client):
    with pytest.raises(paceline.SpecError, match=r"params\.gama: unknown key"):
        client.submit(SHORT, {"params.gama": 1})
    with pytest.raises(paceline.SpecError, match="makes 2 runs"):
        client.submit(SHORT | {"seeds": [1, 2]})
    with pytest.raises(ServerError, match="There is no run 999999"):
        client.run(999_999)


@pytest.mark.slow
def test_a_run_is_paused_exported_resumed_forked_and_deleted(client, tmp_path):
    run = client.submit(ENDLESS)
    next(run.stream())
    assert run.pause().wait().status == "paused"

    observations = np.random.default_rng(0).normal(0, 0.5, (50, 4)).astype(np.float32)
    (actions,) = onnxruntime.InferenceSession(run.export(tmp_path / "p.onnx")).run(None, {"observation": observations})
    assert actions.tolist() == list(map(run.policy().act, observations))

    stop = run.env_steps + 500
    assert run.resume({"env_steps": stop}).wait().status == "succeeded"
    fork = run.fork({"params.gamma": 0.5, "stop.env_steps": stop + 500}).update(tags=["mine"]).wait()
    assert (fork.status, fork.parent, fork.spec["params"]["gamma"]) == ("succeeded", run.id, 0.5)
    assert [one.id for one in client.runs(tag="mine")] == [fork.id]
    fork.delete()
    assert client.runs(tag="mine") == []


@pytest.mark.parametrize("spec", [{"code": ["theirs.py"]}, {"env": {"id": "theirs:Env-v0"}}])
def test_another_accounts_code_is_not_run_unasked(spec, client):
    fields = {"id": 999_999, "owner": "other", "spec": {"algorithm": "dqn", "env": "CartPole-v1", "code": []} | spec}
    with pytest.raises(ServerError, match="names other's code"):
        paceline.client.Run(client._connection, fields).policy()


def test_the_identity_route_gives_a_proof_and_not_the_token(server):
    replies = [httpx.get(f"{server.url}/identity?challenge={one}", trust_env=False).text for one in "ab"]
    assert replies[0] != replies[1]
    assert paceline.discovery.LocalServer.read(server.folder).token not in "".join(replies)


@pytest.mark.slow
def test_a_language_models_data_goes_up_and_its_weights_come_down(client, grpo, tmp_path):
    from transformers import AutoModelForCausalLM

    run = client.submit(grpo(stop={"iterations": 1})).wait()
    assert run.status == "succeeded", run.reason
    assert AutoModelForCausalLM.from_pretrained(run.download(tmp_path / "got") / "model").config.model_type == "llama"
    assert not (tmp_path / "got/state.safetensors").exists()
    with pytest.raises(ServerError, match="language model"):
        run.export(tmp_path / "policy.onnx")
