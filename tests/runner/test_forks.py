"""Going on from a checkpoint with other settings, and from a disk that was full."""

import errno
import json
import typing

import pytest

from paceline.runner import run
from paceline.spec import SpecError, parse_spec
from paceline.spec.documents import with_values
from paceline.spec.forks import fork_problems
from paceline.storage.checkpoint_index import branch, list_checkpoints

REPLAY = {"params": {"learning_starts": 8, "batch_size": 8, "train_every": 4}, "buffer": {"size": 64}}
PARENTS = {
    "ppo": {"env": "Pendulum-v1", "num_envs": 2, "params": {"rollout_length": 4, "epochs": 1}},
    "dqn": {"env": "CartPole-v1"} | REPLAY,
    "td3": {"env": "Pendulum-v1"} | REPLAY,
    "sac": {"env": "Pendulum-v1"} | REPLAY,
}
ANY_RUN = [{"seed": 7}, {"num_envs": 3}, {"env.kwargs.max_episode_steps": 5}, {"precision": "bf16"}]
BUFFERS = [{"buffer.size": 32}, {"buffer.middleware": []}, {"buffer.middleware": ["priority"]}]


def trained(algorithm, folder):
    base = {"algorithm": algorithm, "compile": False, "network": {"hidden": [8]}, "stop": {"env_steps": 24}}
    spec = parse_spec(base | PARENTS[algorithm])
    *_, result = run(spec, folder)
    assert result.status == "succeeded", result.reason
    return spec


def forked(parent, folder, changes, name="fork"):
    """Return the fork's result, or None if the changes are refused."""
    try:
        spec = parse_spec(with_values(parent.document(), {"stop.env_steps": 48} | changes))
    except SpecError:
        return None
    if fork_problems(parent.document(), spec.document()):
        return None
    saved = list_checkpoints(folder / "parent")[-1]
    branch(folder / "parent", saved, folder / name)
    *_, result = run(spec, folder / name, saved.name)
    return result


def another_value(field, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return next(word for word in typing.get_args(field.annotation) if word != value)
    return value + 1 if isinstance(value, int) else 0.5 if value else 1


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", PARENTS)
def test_each_setting_is_either_refused_or_survived(algorithm, tmp_path):
    parent = trained(algorithm, tmp_path / "parent")
    fields, params = type(parent.params).model_fields, parent.document()["params"]
    edits = [{f"params.{name}": another_value(fields[name], value)} for name, value in params.items()]
    results = [(changes, forked(parent, tmp_path, changes)) for changes in edits + ANY_RUN + BUFFERS]
    survived = [(changes, result) for changes, result in results if result]
    assert [(changes, result.reason) for changes, result in survived if result.status != "succeeded"] == []
    assert len(survived) > len(results) / 2


@pytest.mark.slow
def test_each_setting_of_a_language_model_is_either_refused_or_survived(grpo, tmp_path):
    parent = parse_spec(grpo())
    list(run(parent, tmp_path / "parent"))
    changes = {"group_size": 3, "max_new_tokens": 3, "prompts_per_step": 1, "kl_coef": 0.1, "variant": "dapo"}
    edits = [{f"params.{name}": value, "stop.iterations": 3} for name, value in changes.items()]
    results = [forked(parent, tmp_path, changes | {"stop.env_steps": None}) for changes in edits]
    assert [result and (result.reason, result.iterations) for result in results] == [None, None, *[("", 3)] * 3]


@pytest.mark.slow
def test_a_fork_may_have_other_workers(tmp_path):
    result = forked(trained("ppo", tmp_path / "parent"), tmp_path, {"workers": {"rollout": 1, "learners": 2}})
    assert (result.reason, result.env_steps) == ("", 48)


def test_a_fork_keeps_the_buffer_unless_its_rows_would_mean_something_else(tmp_path):
    parent = trained("dqn", tmp_path / "parent")
    kept, dropped = (forked(parent, tmp_path, {key: 0.5}) for key in ("params.learning_rate", "params.gamma"))
    assert (kept.metrics["optimizer/learning_rate"], kept.notices, kept.reproducible) == (0.5, [], True)
    assert kept.metrics["buffer/size"] > 24 >= dropped.metrics["buffer/size"]
    assert "The fork changed params.gamma, so the buffer's rows were dropped." in dropped.notices


def test_a_fork_that_learns_between_episodes_keeps_the_buffer(tmp_path):
    result = forked(trained("dqn", tmp_path / "parent"), tmp_path, {"params.train_every_episodes": 1})
    assert result.notices == [] and result.metrics["buffer/size"] > 24


def test_forks_with_other_seeds_part_ways(tmp_path):
    parent = trained("ppo", tmp_path / "parent")
    assert len({forked(parent, tmp_path, {"seed": seed}).weights_sha256 for seed in (0, 1, 2, 2)}) == 3


def test_a_run_records_its_versions_and_hardware(tmp_path):
    trained("ppo", tmp_path)
    recorded = json.loads((tmp_path / "environment.json").read_text())
    assert {"python", "paceline", "torch", "gymnasium"} <= recorded["versions"].keys()
    assert recorded["hardware"]["cpu"] and recorded["hardware"]["cores"] >= 1


def test_a_full_disk_fails_the_run_plainly_and_keeps_its_checkpoint(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    parent = trained("dqn", tmp_path / "parent")
    with monkeypatch.context() as full:
        full.setattr("paceline.storage.run_folder.save_tree", no_room)
        result = forked(parent, tmp_path, {})
    assert (result.status, result.reason) == (
        "failed",
        "The disk is full (No space left on device). Its checkpoint at step 24 is intact. "
        "Make room, and resume the run.",
    )
    assert list_checkpoints(tmp_path / "fork") == list_checkpoints(tmp_path / "parent")[-1:]
