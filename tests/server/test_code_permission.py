"""Whatever names a module is refused before anything imports it."""

import sys

import pytest

from paceline.spec.events import Checkpoint
from paceline.storage.checkpoint_index import CHECKPOINTS, LABEL
from paceline_server.data_folder import DataFolder
from paceline_server.experiments.models import Run

DQN = {"algorithm": "dqn", "env": "CartPole-v1"}
GRPO = {"algorithm": "grpo", "model": "gpt2", "dataset": "prompts.jsonl", "rewards": ["some.module:reward"]}
NAMING_A_MODULE = {
    "env": DQN | {"env": "some.module:Env"},
    "env.wrappers.0": DQN | {"env": {"id": "CartPole-v1", "wrappers": ["some.module:Wrapper"]}},
    "network.encoder": DQN | {"network": {"encoder": "some.module:Encoder"}},
    "buffer.middleware.0": DQN | {"buffer": {"middleware": ["some.module:middleware"]}},
    "parts.model": DQN | {"parts": {"model": "some.module:Model"}},
    "parts.learner": DQN | {"parts": {"learner": "some.module:Learner"}},
    "parts.feed": DQN | {"parts": {"feed": "some.module:Feed"}},
    "rewards.0": GRPO,
}


@pytest.fixture
def importers(tmp_path, monkeypatch):
    """Makes `some.module` importable here and in child processes. Returns the ids of those that imported it."""
    (tmp_path / "some").mkdir()
    (tmp_path / "some/__init__.py").write_text(f"import os; open(f'{tmp_path}/{{os.getpid()}}.pid', 'w').close()")
    (tmp_path / "some/module.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    return lambda: [int(note.stem) for note in tmp_path.glob("*.pid")]


def post(client, route, body):
    return client.post(f"/api/v1/{route}", body, content_type="application/json")


def refused_paths(answer):
    assert answer.status_code == 403, answer.text
    return [problem["path"] for problem in answer.json()["problems"]]


@pytest.mark.parametrize("path", NAMING_A_MODULE)
def test_a_module_is_refused_and_not_imported_without_the_permission(member, importers, path):
    post(member, "experiments/check/", NAMING_A_MODULE[path])
    assert refused_paths(post(member, "experiments/", NAMING_A_MODULE[path])) == [path]
    assert not importers() and not Run.objects.exists()


def test_a_sweep_cannot_hide_a_module(member, importers):
    spec = DQN | {"sweep": {"env": ["CartPole-v1", "some.module:Env"]}}
    assert refused_paths(post(member, "experiments/", spec)) == ["env"]
    assert not importers()


def test_a_fork_cannot_bring_one_in_or_inherit_one(member, importers, queue_run, settings, tmp_path):
    settings.DATA_FOLDER = DataFolder(tmp_path)
    plain, with_code = queue_run(), queue_run()
    Run.objects.filter(pk=with_code.pk).update(spec=with_code.spec | {"env": {"id": "some.module:Env"}})
    for run in (plain, with_code):
        label = Checkpoint(name="000001", seq=0, iteration=1, env_steps=10)
        run.change({}, checkpoint=label.model_dump())
        (folder := run.folder / CHECKPOINTS / label.name).mkdir(parents=True)
        (folder / LABEL).write_text(label.model_dump_json())
    changes = {"changes": {"env.id": "some.module:Env"}}
    assert refused_paths(post(member, f"runs/{plain.pk}/fork/", changes)) == ["env"]
    assert refused_paths(post(member, f"runs/{with_code.pk}/fork/", {})) == ["env"]
    changes = {"changes": {"env": "CartPole-v1"}}  # The parent's env would still be built, to compare the two.
    assert refused_paths(post(member, f"runs/{with_code.pk}/fork/", changes)) == ["env"]
    assert not importers()


def test_with_the_permission_another_process_imports_it(make_user, browser_of, importers):
    answer = post(browser_of(make_user("ada", run_code=True)), "experiments/", NAMING_A_MODULE["env"])
    assert answer.status_code == 400  # The module registers no such env.
    assert importers() and "some" not in sys.modules
