from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import torch

from paceline.data import ColumnBuffer, DequeBuffer
from paceline.data.middleware import PriorityExperienceReplay, sample_range_view, staleness_check, use_time_check
from paceline.data.middleware.sum_tree import SumTree


def proportional():
    return PriorityExperienceReplay(alpha=1, beta=1)


def weights(sample):
    return [row.meta["priority_IS"] for row in sample] if isinstance(sample, list) else sample.meta["priority_IS"]


def shares(values):
    return {value: count / len(values) for value, count in Counter(values).items()}


def test_frequencies_weights_and_the_next_priority(filled, xs):
    buffer = filled(4, proportional(), size=5, priority=[1, 2, 3, 4])
    sample = buffer.sample(20_000, replace=True)
    assert shares(xs(sample)) == pytest.approx({0: 0.1, 1: 0.2, 2: 0.3, 3: 0.4}, abs=0.01)
    assert dict(zip(xs(sample), weights(sample), strict=True)) == pytest.approx({0: 1, 1: 1 / 2, 2: 1 / 3, 3: 1 / 4})
    buffer.push({"x": 4})
    assert buffer.get(-1).meta["priority"] == 4


def test_alpha_flattens_and_beta_anneals_to_one(filled):
    buffer = filled(2, PriorityExperienceReplay(alpha=0.5, beta=0.5, beta_steps=2), priority=[1, 16])
    heavy = [weights(buffer.sample(indices=[buffer.get(1).index]))[0] for _ in range(4)]
    assert heavy == pytest.approx([4**-0.5, 4**-0.75, 1 / 4, 1 / 4])


def test_di_engine_keywords_set_the_same_things():
    replay = PriorityExperienceReplay(priority_power_factor=0, IS_weight_power_factor=1, IS_weight_anneal_train_iter=9)
    assert (replay.alpha, replay.beta, replay.beta_steps) == (0, 1, 9)


def test_a_late_update_leaves_the_row_that_took_the_slot_alone(filled):
    buffer = filled(2, proportional())
    late = buffer.get(0).index
    buffer.sample(indices=[late])
    buffer.push({"x": 2})
    assert buffer.update(late, meta={"priority": 50}) == 0
    assert [row.meta["priority"] for row in buffer] == [1, 1]
    assert buffer.stats()["dropped_updates"] == 1


def test_zero_is_floored_so_that_the_row_can_be_drawn(filled, xs):
    sample = filled(2, proportional(), priority=[0, 1]).sample(2)
    assert dict(zip(xs(sample), weights(sample), strict=True)) == pytest.approx({0: 1, 1: 1e-6})


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1, "high"])
def test_a_bad_priority_is_refused_before_anything_changes(filled, bad):
    buffer = filled(2, proportional(), priority=[1, 2])
    with pytest.raises(ValueError, match="priority"):
        buffer.push({"x": 2}, {"priority": bad})
    with pytest.raises(ValueError, match="priority"):
        buffer.update([row.index for row in buffer], meta={"priority": [9, bad]})
    assert [(row.data["x"], row.meta["priority"]) for row in buffer] == [(0, 1), (1, 2)]
    assert buffer.middleware[0].max_priority == 2


def test_a_heavy_row_comes_once_without_replacement(filled, xs):
    buffer = filled(20, proportional(), priority=[1e12] + [1] * 19)
    assert sorted(xs(buffer.sample(20))) == list(range(20))
    assert set(xs(buffer.sample(50, replace=True))) == {0}


def test_without_replacement_each_row_is_drawn_from_those_left(filled, xs):
    buffer = filled(3, proportional(), priority=[1, 2, 3])
    expected = {(a, b): (a + 1) / 6 * (b + 1) / (5 - a) for a, b in permutations(range(3), 2)}
    assert shares([tuple(xs(buffer.sample(2))) for _ in range(2000)]) == pytest.approx(expected, abs=0.03)


def test_a_priority_in_the_row_itself_is_used_unless_meta_has_one(kind):
    buffer = kind(2).use(proportional())
    buffer.push({"priority": 7.0})
    buffer.push({"priority": 7.0}, {"priority": 3.0})
    assert [row.meta["priority"] for row in buffer] == [7, 3]


def test_rows_of_one_batch_may_take_their_priorities_from_different_places():
    buffer = DequeBuffer(3).use(proportional())
    buffer.extend([{"priority": torch.tensor([7.0])}, "text", {}], [{}, {"priority": 3}, {}])
    assert [row.meta["priority"] for row in buffer] == [7, 3, 1]


def test_priorities_may_be_a_column_of_tensors():
    buffer = ColumnBuffer(2).use(proportional())
    buffer.update(buffer.extend({"x": [0, 1]}), meta={"priority": torch.tensor([[2.0], [5.0]], requires_grad=True)})
    assert [row.meta["priority"] for row in buffer] == [2, 5]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_limits_combine_in_any_order_and_a_loaded_buffer_draws_the_same(filled, xs, tmp_path, order):
    def stack():
        members = PriorityExperienceReplay(beta_steps=9), use_time_check(max_use=2), staleness_check(max_staleness=30)
        return [members[at] for at in order]

    def train(buffer, times):
        for now in times:
            buffer.push({"x": now}, {"train_iter_data_collected": now})
            sample = buffer.sample(2, train_iter_sample_data=now)
            buffer.update(buffer.get(0).index, meta={"priority": now})
            yield xs(sample), list(weights(sample))

    buffer = filled(40, *stack(), priority=range(40), train_iter_data_collected=range(40))
    list(train(buffer, range(40, 45)))
    buffer.save_data(tmp_path / "buffer")
    restored = filled(0, *stack(), size=40)
    restored.load_data(tmp_path / "buffer")
    assert list(train(restored, range(45, 60))) == list(train(buffer, range(45, 60)))
    assert restored.stats()["evictions"].keys() == {"capacity", "stale", "use_limit"}


def test_a_range_is_drawn_by_priority(filled, xs):
    buffer = filled(3, proportional(), sample_range_view(start=-2), priority=[100, 1, 3])
    assert shares(xs(buffer.sample(5000, replace=True))) == pytest.approx({1: 0.25, 2: 0.75}, abs=0.02)


def test_groups_are_drawn_by_their_mean_priority(filled, xs):
    buffer = filled(3, proportional(), priority=[1, 5, 1], episode="aab")
    assert shares(list(map(tuple, xs(buffer.sample(2000, replace=True, groupby="episode"))))) == pytest.approx(
        {(0, 1): 0.75, (2,): 0.25}, abs=0.03
    )
    sample = buffer.sample(2, groupby="episode")
    flat = [row for group in sample for row in group] if isinstance(sample, list) else sample
    assert sorted(weights(flat)) == pytest.approx([1 / 3, 1 / 3, 1])


def test_rows_that_came_before_the_middleware_get_priorities(filled):
    buffer = filled(2, size=3, priority=[0.5, 6.0])
    buffer.push({"x": 2})
    replay = proportional()
    buffer.use(replay)
    assert [buffer.get_by_index(index).meta["priority"] for index in replay.highest(9)] == [6, 1, 0.5]


def test_two_middleware_that_choose_are_refused_by_name(filled):
    with pytest.raises(ValueError, match="PriorityExperienceReplay cannot be used with PriorityExperienceReplay"):
        filled(1, proportional(), proportional())


@pytest.mark.parametrize("capacity", [1, 8, 9, 700, 5000])
def test_the_tree_agrees_with_a_cumulative_sum(capacity):
    rng, tree, masses = np.random.default_rng(capacity), SumTree(capacity), np.zeros(capacity)
    for _ in range(20):
        gone, slots = rng.integers(capacity, size=(2, 30))
        tree.erase(gone)
        masses[gone], masses[slots] = 0, rng.integers(1, 100, capacity)[slots]
        tree.set(slots, masses[slots], 0.0, 1.0)
        uniforms = np.array([0, 1 - 2**-53, *rng.random(50)])
        assert (
            tree.draw(uniforms, True).tolist()
            == masses.cumsum().searchsorted(uniforms * masses.sum(), "right").tolist()
        )
        assert tree.least == masses[masses > 0].min()


def test_rounding_never_lands_on_an_empty_slot():
    rng = np.random.default_rng(0)
    for _ in range(300):
        tree, slots = SumTree(600), rng.choice(600, 5, replace=False)
        tree.set(slots, rng.random(5), 0.0, 1.0)
        assert tree.draw(np.array([1 - 2**-53, 1.0]), True).tolist() == [slots.max()] * 2
