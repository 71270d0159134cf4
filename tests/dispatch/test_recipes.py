"""A recipe changes speed and memory, never the mathematics."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.data import SampleBatch
from paceline.dispatch import Dispatch, Recipe, Worker, WorkerGroup, register

LEGAL = [
    {"split": split, "balance_by": balance_by, "keep_together": keep_together, "remainder": remainder}
    for split, balance_by, keep_together, remainder in product(
        ["contiguous", "round_robin", "balanced"],
        ["rows", "tokens", "tokens_squared"],
        ["none", "group", "episode"],
        ["uneven", "pad", "error"],
    )
    if remainder != "pad" or keep_together == "none"
]
LABELS = {"none": "row", "group": "group_id", "episode": "eps_id"}


class Scorer(Worker):
    @register(Dispatch.DP_COMPUTE_PROTO, tunable=True)
    def score(self, batch, label):
        """Give each row the tokens of all rows with its label, which is wrong if they were separated."""
        together = batch[label][:, None] == batch[label]
        return SampleBatch(row=batch["row"], score=batch["lengths"] if label == "row" else together @ batch["lengths"])

    @register(Dispatch.DP_COMPUTE_METRIC, tunable=True)
    def tokens(self, batch):
        return self.rank, batch["lengths"].sum()

    @register(Dispatch.DP_COMPUTE_PROTO, tunable=True, keep_together="group")
    def group_size(self, batch):
        return SampleBatch(size=(batch["group_id"][:, None] == batch["group_id"]).sum(axis=1))

    @register(Dispatch.DP_COMPUTE_PROTO, tunable=True)
    def mark(self, batch):
        batch["rank"] = np.full(len(batch["obs"]), self.rank)
        return batch


def table(rows):
    lengths, groups, episodes = np.array(rows, dtype=int).reshape(-1, 3).T
    return SampleBatch(row=np.arange(len(rows)), lengths=lengths, group_id=groups, eps_id=episodes)


def assert_like_one_worker(group, recipe, batch):
    label = LABELS[recipe.keep_together]
    result = group.score(batch, label)
    expected = Scorer().score(batch, label)
    assert result["row"].tolist() == expected["row"].tolist()
    assert result["score"].tolist() == expected["score"].tolist()


@pytest.mark.parametrize("fields", LEGAL, ids=lambda fields: "-".join(fields.values()))
@settings(max_examples=20, deadline=None)
@given(
    rows=st.lists(st.tuples(st.integers(0, 50), st.integers(-2, 5), st.integers(0, 3)), max_size=24),
    world_size=st.integers(1, 6),
    budget=st.none() | st.integers(1, 100),
)
def test_every_legal_recipe_on_n_workers_equals_one_worker(fields, rows, world_size, budget):
    recipe = Recipe(**fields, micro_batch_tokens=budget)
    batch = table(rows)
    methods = ["score"] if recipe.remainder == "pad" else ["score", "tokens"]
    group = WorkerGroup(Scorer, world_size, recipes=dict.fromkeys(methods, recipe))
    try:
        ranks, tokens = zip(*group.tokens(batch), strict=True)
    except ValueError as error:
        may_refuse = recipe.remainder == "error" and (len(rows) % world_size or recipe.keep_together != "none")
        if may_refuse and "remainder is 'error'" in str(error):
            return
        raise
    assert sum(tokens) == sum(length for length, _, _ in rows)
    assert np.bincount(ranks).tolist() == [len(ranks) // world_size] * world_size
    assert_like_one_worker(group, recipe, batch)


def test_recipes_work_the_same_across_processes():
    recipe = Recipe(split="balanced", balance_by="tokens", remainder="pad", micro_batch_tokens=40)
    rng = np.random.default_rng(0)
    with WorkerGroup(Scorer, 3, "ray", recipes={"score": recipe}) as group:
        for count in (0, 2, 10):
            batch = table(rng.integers(50, size=(count, 3)))
            assert_like_one_worker(group, recipe, batch)
            assert group.score(group.put(batch), "row")["row"].tolist() == list(range(count))


def test_no_recipe_separates_what_the_code_keeps_together():
    group = WorkerGroup(Scorer, 2, recipes={"group_size": {"split": "round_robin"}})
    assert group.group_size(SampleBatch(group_id=[7, 7, 7, 8]))["size"].tolist() == [3, 3, 3, 1]
    with pytest.raises(ValueError, match="keep_together 'group' needs a column group_id"):
        group.group_size(SampleBatch(x=[1]))


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ({"tokens": {"remainder": "pad"}}, "a metric would count padding rows"),
        ({"group_size": {"remainder": "pad"}}, "would change the group"),
        ({"group_size": {"keep_together": "episode"}}, "needs keep_together 'group'"),
    ],
)
def test_a_recipe_that_would_change_the_result_is_refused(recipes, message):
    with pytest.raises(ValueError, match=message):
        WorkerGroup(Scorer, 2, recipes=recipes)


def test_an_attention_mask_gives_the_lengths():
    mask = np.arange(4) < np.array([[1], [4], [1], [2]])
    group = WorkerGroup(Scorer, 2, recipes={"mark": Recipe(split="balanced", balance_by="tokens")})
    assert group.mark(SampleBatch(obs=np.arange(4), attention_mask=mask))["rank"].tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("padded", [False, True])
def test_sequences_travel_whole_with_their_states(padded):
    batch = SampleBatch(obs=np.arange(6), eps_id=[5, 5, 5, 6, 5, 5], seq_lens=[3, 1, 2], state_in_0=[10, 20, 30])
    if padded:
        batch.right_zero_pad(3)
    group = WorkerGroup(Scorer, 3, recipes={"mark": Recipe(split="round_robin", keep_together="episode")})
    result = group.mark(batch)
    assert result.pop("rank").tolist() == ([0, 0, 0, 1, 1, 1, 0, 0, 0] if padded else [0, 0, 0, 1, 0, 0])
    np.testing.assert_equal(dict(result.items()), dict(batch.items()))
