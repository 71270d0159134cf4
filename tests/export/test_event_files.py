import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import paceline
from paceline.storage.run_folder import RunFolder

SPEC = {"algorithm": "a2c", "env": "CartPole-v1", "compile": False}
METRIC = "episode/return_mean"


def stopping_at(iterations):
    return SPEC | {"stop": {"iterations": iterations}}


def curve(reader):
    return [(scalar.step, scalar.value) for scalar in reader.Reload().Scalars(METRIC)]


def test_event_files_hold_each_report_once_after_a_resume_drops_some(tmp_path):
    paceline.train(stopping_at(4), tmp_path)
    paceline.train(stopping_at(30), tmp_path, resume=True, tensorboard=True)
    already_open = EventAccumulator(str(tmp_path / "tensorboard"))
    assert curve(already_open)[-1][0] == 30 * 128
    shutil.rmtree(max((tmp_path / "checkpoints").iterdir()))  # As if it had been killed before that checkpoint.

    paceline.train(stopping_at(12), tmp_path, resume=True)
    reports = [report for report in RunFolder(tmp_path).reports() if report.metrics.get(METRIC) is not None]
    expected = [(report.env_steps, pytest.approx(report.metrics[METRIC])) for report in reports]
    assert expected[0][0] <= 4 * 128 and expected[-1][0] == 12 * 128
    assert curve(EventAccumulator(str(tmp_path / "tensorboard"))) == expected
    assert curve(already_open) == expected


def test_a_callback_gets_each_report(tmp_path):
    seen = []
    paceline.train(stopping_at(5), tmp_path, on_report=seen.append)
    assert seen == list(RunFolder(tmp_path).reports()) != []


def test_a_callback_that_raises_loses_no_training(tmp_path):
    def track(report):
        if report.seq == 2:
            raise ConnectionError("the tracker is down")

    with pytest.raises(ConnectionError, match="stopped at a checkpoint"):
        paceline.train(stopping_at(10**6), tmp_path, on_report=track)
    seen = []
    paceline.train(
        stopping_at(list(RunFolder(tmp_path).reports())[-1].iteration + 1), tmp_path, True, on_report=seen.append
    )
    assert [report.seq for report in seen] == [3]
