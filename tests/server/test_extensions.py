import pytest

import paceline
from paceline.spec import load_spec
from tests.extending.test_extending import EXAMPLES


@pytest.mark.slow
def test_own_parts_train_on_a_server_as_they_do_here_and_the_policy_exports(server, tmp_path):
    changes = {
        "code": ["corridor.py", "residual.py", "recency.py", "munchausen.py"],
        "env": "Corridor-v0",
        "network": {"encoder": "residual:Residual", "hidden": []},
        "buffer.middleware": ["recency:Recency"],
        "params.learning_starts": 20,
        "workers.rollout": 1,
        "compile": False,
        "threads": 1,
    }
    file = EXAMPLES / "simple_q-munchausen.yaml"
    run = paceline.Client(data_dir=server.folder).submit(file, changes | {"stop": {"env_steps": 60}}).wait(300)
    assert run.status == "succeeded", run.reason
    run.resume({"env_steps": 120}).wait(300)
    assert (run.status, run.env_steps) == ("succeeded", 120), run.reason

    here = paceline.train(load_spec(file, changes | {"stop": {"env_steps": 120}, "workers.rollout": 0}), tmp_path / "a")
    assert run.weights_sha256 == here.weights_sha256
    run.export(tmp_path / "policy.onnx")
    assert (tmp_path / "policy.onnx").stat().st_size > 4 * 4 * 64 * 64
