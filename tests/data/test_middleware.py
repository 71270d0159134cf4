import numpy as np
import pytest
import torch

from paceline.data import ColumnBuffer, DequeBuffer, NotEnoughRows
from paceline.data.middleware import (
    PriorityExperienceReplay,
    clone_object,
    group_sample,
    padding,
    sample_range_view,
    staleness_check,
    use_time_check,
)
from paceline.data.middleware.min_tree import MinTree


def test_a_row_leaves_with_its_last_use(filled):
    buffer = filled(3, use_time_check(max_use=2))
    assert [(len(buffer.sample(3)), buffer.count()) for _ in range(2)] == [(3, 3), (3, 0)]


def test_each_repeat_in_one_sample_is_a_use(filled):
    buffer = filled(1, use_time_check(max_use=3), use_time_check(max_use=2))
    buffer.sample(3, replace=True)
    assert buffer.stats()["evictions"] == {"capacity": 0, "use_limit": 1}


def test_stale_rows_stay_evicted_when_the_sample_then_fails(filled, xs):
    buffer = filled(4, staleness_check(max_staleness=2), train_iter_data_collected=[5, 2, 3, 0])
    with pytest.raises(NotEnoughRows):
        buffer.sample(3, train_iter_sample_data=5)
    assert xs(list(buffer)) == [0, 2]


def test_staleness_needs_both_iterations(filled):
    buffer = filled(1, staleness_check(max_staleness=2), train_iter_data_collected=[0])
    with pytest.raises(ValueError, match="train_iter_data_collected"):
        buffer.view().push({"x": 1})
    with pytest.raises(ValueError, match="must be finite"):
        buffer.push({"x": 1}, {"train_iter_data_collected": np.nan})
    with pytest.raises(ValueError, match="train_iter_sample_data"):
        buffer.sample(1)


def test_middleware_that_refuses_the_rows_so_far_is_not_added(filled, xs):
    buffer = filled(1)
    with pytest.raises(ValueError, match="train_iter_data_collected"):
        buffer.use(staleness_check(max_staleness=2))
    buffer.push({"x": 1})
    assert xs(buffer.sample(1)) == [1]


@pytest.mark.parametrize("capacity", [3, 64, 65, 10_000])
def test_the_min_tree_finds_what_a_scan_finds(capacity):
    rng, tree, values = np.random.default_rng(capacity), MinTree(capacity), np.full(capacity, np.inf)
    for limit in range(60):
        slots = np.unique(rng.integers(capacity, size=40))
        values[slots] = limit + rng.integers(-2, 20, len(slots))
        tree.set(slots, values[slots])
        assert tree.pop_below(limit).tolist() == np.flatnonzero(values < limit).tolist()
        values[values < limit] = np.inf


def test_a_range_counts_from_the_newest_row_of_a_half_full_buffer(filled, xs):
    assert set(xs(filled(5, sample_range_view(start=-2), size=10).sample(30, replace=True))) == {3, 4}


def test_a_range_narrows_what_is_left_after_eviction(filled, xs):
    stack = sample_range_view(end=2), staleness_check(max_staleness=0)
    assert sorted(
        xs(filled(4, *stack, train_iter_data_collected=[0, 1, 1, 1]).sample(2, train_iter_sample_data=1))
    ) == [1, 2]


def test_padding_with_blanks_or_with_rows_of_the_group(filled, xs):
    def padded(policy):
        return sorted(xs(filled(4, padding(policy), episode="aaab").sample(2, groupby="episode")))

    assert padded("none") == [[0, 1, 2], [3, None, None]]
    assert padded("random") == [[0, 1, 2], [3, 3, 3]]


def test_padding_does_not_use_rows_up(filled):
    buffer = filled(4, padding(), use_time_check(max_use=2), episode="aaab")
    buffer.sample(2, groupby="episode")
    assert buffer.count() == 4


def test_blank_rows_have_no_weight_and_their_updates_are_ignored():
    buffer = ColumnBuffer(3).use(padding("none")).use(PriorityExperienceReplay())
    buffer.extend({"x": np.ones((3, 2))}, {"episode": [0, 0, 1]})
    drawn = buffer.sample(2, groupby="episode")
    assert drawn.meta["priority_IS"].tolist() == drawn.data["x"][:, 0].tolist() == (drawn.index >= 0).tolist()
    assert buffer.update(drawn.index, meta={"priority": np.ones(4)}) == 3
    assert buffer.stats()["dropped_updates"] == 0


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {(0, 1), (1, 2)}),
        ({"max_use_in_group": False}, {(0, 1), (1, 2), (2,)}),
        ({"ordered_in_group": False}, {(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)}),
    ],
)
def test_group_sample_draws_every_window_or_subset(filled, xs, options, expected):
    buffer = filled(3, group_sample(2, **options), episode="aaa")
    assert set(map(tuple, xs(buffer.sample(100, replace=True, groupby="episode")))) == expected


def test_group_middleware_refuses_a_sample_without_groups(filled):
    with pytest.raises(ValueError, match="padding works on groups, so sample needs groupby"):
        filled(1, padding()).sample(1)


def test_clones_are_isolated_both_ways():
    row = {"tags": ["a"], "value": torch.ones(1, requires_grad=True) * 2}
    buffer = DequeBuffer(1).use(clone_object())
    buffer.push(row)
    for outside in row, buffer.sample(1)[0].data:
        outside["tags"].append("b")
        outside["value"].add_(1)
    assert buffer.get(0).data == {"tags": ["a"], "value": 2}


def test_clones_cover_columns_of_objects():
    infos = [{"lives": 3}]
    buffer = ColumnBuffer(1).use(clone_object())
    buffer.extend({"infos": infos})
    infos[0]["lives"] = buffer.sample(1).data["infos"][0]["lives"] = 0
    assert buffer.get(0).data["infos"] == {"lives": 3}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: use_time_check(3), "Did you mean max_use=3"),
        (lambda: use_time_check(max_use=0), "max_use must be"),
        (lambda: staleness_check(max_staleness=-1), "max_staleness must be"),
        (lambda: sample_range_view(start=0.5), "must be integers"),
        (lambda: PriorityExperienceReplay(beta=2), "beta must be a number from 0 to 1"),
        (lambda: group_sample(0), "size_in_group must be"),
        (lambda: padding("zero"), "'random' or 'none'"),
    ],
)
def test_a_bad_setting_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
