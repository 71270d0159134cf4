import shutil

import pytest
import torch

import paceline
from paceline_server.exporting import exports


@pytest.fixture
def trained(run):
    shutil.rmtree(run.folder, ignore_errors=True)
    paceline.train({"algorithm": "a2c", "env": "CartPole-v1", "compile": False, "stop": {"iterations": 1}}, run.folder)
    yield run
    shutil.rmtree(run.folder)


@pytest.mark.slow
def test_an_export_is_made_once_for_each_checkpoint(api, trained, monkeypatch, tmp_path):
    def download():
        response = api.get(f"/api/v1/runs/{trained.pk}/export/pt2/")
        assert response["Content-Disposition"] == f'attachment; filename="run-{trained.pk}.pt2"'
        return response.getvalue()

    (tmp_path / "a.pt2").write_bytes(first := download())
    observations = torch.randn(20, 4, generator=torch.Generator().manual_seed(0))
    actions = torch.export.load(tmp_path / "a.pt2").module()(observations)
    assert actions.tolist() == list(map(paceline.load_policy(trained.folder).act, observations.numpy()))

    with monkeypatch.context() as patch:
        patch.setattr(exports, "TIME_LIMIT_SECONDS", 0)
        assert download() == first
    spec = {"algorithm": "a2c", "env": "CartPole-v1", "compile": False, "stop": {"iterations": 2}}
    paceline.train(spec, trained.folder, resume=True)
    assert download() != first
    assert len(list((trained.folder / "exports").iterdir())) == 1


def test_an_export_that_takes_too_long_is_ended(api, trained, monkeypatch):
    monkeypatch.setattr(exports, "TIME_LIMIT_SECONDS", 0.01)
    response = api.get(f"/api/v1/runs/{trained.pk}/export/onnx/")
    assert (response.status_code, response.json()) == (422, {"detail": "The export took more than 0.01 s."})


@pytest.mark.parametrize(
    ("route", "status", "detail"),
    [
        ("onnx/?best=true", 409, "no best policy"),
        ("onnx/?best=maybe", 400, "best"),
        ("zip/", 404, "onnx or pt2"),
    ],
)
def test_refusals_say_why(api, trained, route, status, detail):
    response = api.get(f"/api/v1/runs/{trained.pk}/export/{route}")
    assert response.status_code == status
    assert detail in response.json()["detail"]


def test_an_export_needs_a_login(client, run):
    assert client.get(f"/api/v1/runs/{run.pk}/export/onnx/").status_code == 401
