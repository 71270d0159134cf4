"""However a batch is divided, the update is that of the whole batch."""

import copy
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.data import SampleBatch
from paceline.learners.split_updater import SplitUpdater
from paceline.plan import plan_run
from paceline.runner.agent_training import AgentTraining
from paceline.spec import parse_spec
from tests.tiny_envs import env

ROWS = 10
CASES = {"ppo": "box", "a2c": "discrete", "dqn": "discrete", "td3": "box", "sac": "box"}


@pytest.mark.parametrize("algorithm", CASES)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(owners=st.lists(st.integers(0, 3), min_size=ROWS, max_size=ROWS))
def test_parts_of_any_size_add_up_to_the_whole(algorithm, owners):
    size = {"rollout_length" if algorithm in ("ppo", "a2c") else "batch_size": ROWS}
    document = {"algorithm": algorithm, "env": env("Match", actions=CASES[algorithm]), "num_envs": 1, "params": size}
    spec = parse_spec(document | {"network": {"hidden": [8], "activation": "tanh"}})
    whole = AgentTraining(spec, plan_run(spec), "cpu", ExitStack()).updater
    split = SplitUpdater(copy.deepcopy(whole.learner), ROWS, whole.flat_weights())
    rng = np.random.default_rng(0)
    for _ in range(3):
        columns = whole.learner.columns(ROWS)
        batch = {name: (2 * rng.random(column.shape)).astype(column.dtype) for name, column in columns.items()}
        errors = whole.update(SampleBatch(batch))
        prepared = split.learner.for_splitting(SampleBatch(batch))
        parts = [prepared.take(np.equal(owners, owner)) for owner in range(4)]
        found = split.update_together(parts, add_up=lambda _: None)
        if errors is not None:
            torch.testing.assert_close(torch.cat(found), errors[np.argsort(owners, kind="stable")])
    assert split.metrics() == pytest.approx(whole.metrics(), rel=1e-4, abs=1e-5)
    for name, array in whole.state_dict()["tensors"].items():
        np.testing.assert_allclose(split.state[name], array, atol=1e-5, rtol=1e-4, err_msg=name)
