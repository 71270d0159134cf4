import os
import time
from contextlib import closing

import psutil
import pytest

import paceline
from paceline.runner import checkpointing, run
from paceline.spec import parse_spec
from paceline.spec.events import Checkpoint, Report
from paceline.storage.run_folder import RunFolder

SPEC = {
    "algorithm": "dqn",
    "env": "CartPole-v1",
    "compile": False,
    "network": {"hidden": [8]},
    "buffer": {"size": 50},
    "params": {"learning_starts": 20, "batch_size": 8},
    "checkpoint": {"every_seconds": 1e-3},
    "stop": {"iterations": 10**9},
}


@pytest.fixture
def in_the_child(monkeypatch):
    """Make every buffer count as large, and give a way to act before a child writes one."""
    monkeypatch.setattr(checkpointing, "LARGE_BYTES", 1)
    parent, write = os.getpid(), RunFolder.stage_buffer

    def before_writing(action):
        def stage_buffer(*arguments):
            if os.getpid() != parent:
                action()
            write(*arguments)

        monkeypatch.setattr(RunFolder, "stage_buffer", stage_buffer)

    return before_writing


def test_a_checkpoint_written_during_training_holds_the_buffer_of_its_own_moment(in_the_child, tmp_path):
    go, reports = tmp_path / "go", 0

    def wait_for_go():
        while not go.exists():
            time.sleep(0.01)

    in_the_child(wait_for_go)
    with closing(run(parse_spec(SPEC), tmp_path / "run")) as events:
        for event in events:
            reports += isinstance(event, Report)
            if reports == 3:  # By now every row has been overwritten.
                go.touch()
            if isinstance(event, Checkpoint) and event.iteration:
                break
    assert event.seq < reports
    longer = SPEC | {"stop": {"iterations": event.iteration + 30}, "checkpoint": {}}
    resumed = paceline.train(longer, tmp_path / "run", resume=True)
    assert resumed.reproducible
    assert resumed.weights_sha256 == paceline.train(longer, tmp_path / "whole").weights_sha256


def test_the_end_of_a_run_does_not_wait_for_an_earlier_checkpoint(in_the_child, tmp_path):
    in_the_child(lambda: time.sleep(600))
    before = psutil.Process().children()
    result = paceline.train(SPEC | {"stop": {"iterations": 100}}, tmp_path)
    assert result.status == "succeeded"
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["000001", "000003"]
    assert set(psutil.Process().children()) <= set(before)


def test_after_a_child_fails_the_trainer_writes_checkpoints_itself(in_the_child, tmp_path):
    in_the_child(lambda: 1 / 0)
    with closing(run(parse_spec(SPEC), tmp_path)) as events:
        label = next(event for event in events if isinstance(event, Checkpoint) and event.iteration)
    assert label.name == "000003"
    assert RunFolder(tmp_path).read_checkpoint(label.name)[1] is not None
