import copy
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from paceline.data import DequeBuffer, NotEnoughRows
from paceline.data.middleware import Middleware, PriorityExperienceReplay, use_time_check


def test_a_full_buffer_drops_its_oldest_rows(filled, xs):
    buffer = filled(5, size=3)
    assert xs(list(buffer)) == [2, 3, 4]
    assert xs([buffer.get(0), buffer.get(-1)]) == [2, 4]
    with pytest.raises(IndexError, match="position 3"):
        buffer.get(3)


def test_deleting_a_row_leaves_the_others_and_the_next_push_fills_the_hole(filled, xs):
    buffer = filled(100, PriorityExperienceReplay())
    assert buffer.delete(buffer.get(40).index) == 1
    others = [x for x in range(100) if x != 40]
    assert buffer.update([row.index for row in buffer], meta={"priority": 2.0}) == 99
    assert sorted(xs(buffer.sample(99))) == others
    buffer.push({"x": 100})
    assert xs(list(buffer)) == [*others, 100]


@pytest.mark.parametrize("holes", [False, True])
def test_draws_are_uniform(filled, xs, holes):
    buffer = filled(12, size=20)
    buffer.delete([buffer.get(at).index for at in (0, 5) if holes])
    counts = Counter(xs(buffer.sample(1000 * len(buffer), replace=True)))
    assert counts == pytest.approx(dict.fromkeys(xs(list(buffer)), 1000), abs=120)


def test_too_few_rows_raise_and_leave_the_random_stream_alone(filled, xs):
    buffer, twin = filled(3), filled(3)
    with pytest.raises(NotEnoughRows, match="cannot sample 4 rows: 3 can be drawn"):
        buffer.sample(4)
    assert xs(buffer.sample(9, replace=True)) == xs(twin.sample(9, replace=True))
    assert sorted(xs(buffer.sample(4, ignore_insufficient=True))) == [0, 1, 2]


def test_an_empty_buffer_has_nothing_to_draw(kind):
    with pytest.raises(NotEnoughRows):
        kind(3).sample(1, replace=True)
    assert len(kind(3).sample(1, ignore_insufficient=True)) == 0


def test_indices_select_rows_until_they_leave(filled, xs):
    buffer = filled(3)
    first, _, last = (row.index for row in buffer)
    assert xs(buffer.sample(indices=[last, first, last])) == [2, 0, 2]
    buffer.push({"x": 3})
    assert xs(buffer.sample(indices=[last, first], ignore_insufficient=True)) == [2]
    with pytest.raises(KeyError, match=f"no row with index {first}"):
        buffer.get_by_index(first)


@pytest.mark.parametrize(("rows", "expected"), [(slice(1, 3), [4, 5]), (slice(None, None, -2), [3, 5, 7])])
def test_sample_range_counts_from_the_oldest_row(filled, xs, rows, expected):
    assert sorted(xs(filled(8, size=5).sample(len(expected), sample_range=rows))) == expected


def test_every_window_of_an_episode_occurs(filled, xs):
    buffer = filled(7, episode="aaaaabb")
    windows = xs(buffer.sample(40, replace=True, groupby="episode", unroll_len=4))
    assert set(map(tuple, windows)) == {(0, 1, 2, 3), (1, 2, 3, 4)}
    with pytest.raises(NotEnoughRows, match="of 4 rows or more"):
        buffer.sample(2, groupby="episode", unroll_len=4)


def test_groups_may_interleave_and_skip_rows_without_the_key(filled, xs):
    buffer = filled(4, size=5, episode=[2**60, 2**60 + 1] * 2)
    buffer.push({"x": 4})
    assert sorted(xs(buffer.sample(9, groupby="episode", ignore_insufficient=True))) == [[0, 2], [1, 3]]


def test_update_merges_meta(filled):
    buffer = filled(2, score=[1, 2])
    buffer.update(buffer.get(0).index, meta={"score": 0.5, "note": "seen"})
    assert [row.meta for row in buffer] == [{"score": 0.5, "note": "seen"}, {"score": 2}]


def test_a_new_row_does_not_inherit_the_meta_of_its_slot(filled):
    buffer = filled(1, score=[0.5], episode=[3])
    buffer.push({"x": 1})
    assert buffer.get(0).meta == {}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "needs indices, or a size"),
        ({"size": -1}, ValueError, "0 or more"),
        ({"size": 1, "replce": True}, TypeError, "unknown keywords: replce"),
        ({"size": 1, "unroll_len": 2}, ValueError, "needs groupby"),
        ({"size": 1, "groupby": "env"}, KeyError, "cannot group by 'env'"),
        ({"size": 1, "sample_range": (0, 1)}, TypeError, "must be a slice"),
        ({"size": 2, "indices": [0]}, ValueError, "leave out size"),
        ({"indices": [0.5]}, TypeError, "is an integer"),
    ],
)
def test_a_bad_sample_names_its_cause(filled, options, error, message):
    with pytest.raises(error, match=message):
        filled(2).sample(**options)


@pytest.mark.parametrize("size", [0, -1, 2.5, "10", None])
def test_size_must_be_a_count(kind, size):
    with pytest.raises(ValueError, match="size must be a whole number"):
        kind(size)


def test_a_view_shares_rows_but_not_middleware_or_randomness(filled, xs):
    buffer, twin = (filled(4, use_time_check(max_use=1), size=5) for _ in range(2))
    view = buffer.view()
    view.sample(4)
    view.push({"x": 4})
    twin.push({"x": 4})
    assert xs(buffer.sample(2)) == xs(twin.sample(2))
    assert view.count() == 3


def test_a_middleware_serves_one_buffer(kind):
    limit = use_time_check(max_use=1)
    kind(2).use(limit)
    with pytest.raises(ValueError, match="in use already"):
        kind(2).use(limit)
    with pytest.raises(TypeError, match="instance of Middleware"):
        kind(2).use(use_time_check)


def test_the_first_middleware_is_outermost(filled):
    calls = []

    class Tracer(Middleware):
        def admit(self, write):
            calls.append(("in", self.buffer.middleware.index(self)))

        def emit(self, draw):
            calls.append(("out", self.buffer.middleware.index(self)))

    filled(1, Tracer(), Tracer()).sample(1)
    assert calls == [("in", 0), ("in", 1), ("out", 1), ("out", 0)]


def test_a_state_from_another_kind_of_buffer_is_refused(filled, xs):
    buffer = filled(2)
    for other in filled(3), filled(2, use_time_check(max_use=1)):
        with pytest.raises(ValueError, match=r"cannot load .* of 2 rows with no middleware"):
            buffer.load_state_dict(other.state_dict())
    assert xs(list(buffer)) == [0, 1]


def test_an_empty_buffer_can_be_saved_and_then_filled(kind, tmp_path, xs):
    kind(2).save_data(tmp_path / "buffer")
    buffer = kind(2)
    buffer.load_data(tmp_path / "buffer")
    buffer.push({"x": 7})
    assert xs(buffer.sample(1)) == [7]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda buffer: pickle.loads(pickle.dumps(buffer))])
def test_a_copied_buffer_goes_on_like_the_original(filled, xs, duplicate):
    original = filled(9, PriorityExperienceReplay(), use_time_check(max_use=1))
    twin = duplicate(original)
    assert [xs(twin.sample(3)) for _ in range(3)] == [xs(original.sample(3)) for _ in range(3)]


def test_a_deque_holds_the_very_objects_and_takes_meta_by_row():
    buffer, things = DequeBuffer(3), [[1, 2], np.zeros(2), None]
    buffer.extend(things, [{"tag": (1, 2)}, {}, {"tag": "c"}])
    assert all(row.data is thing for row, thing in zip(buffer, things, strict=True))
    assert [row.meta for row in buffer] == [{"tag": (1, 2)}, {}, {"tag": "c"}]


def test_a_buffer_without_priorities_loads_nothing_heavy(tmp_path):
    program = """
import sys
from paceline.data import ColumnBuffer, middleware
buffer = ColumnBuffer(4).use(middleware.staleness_check(max_staleness=1)).use(middleware.use_time_check(max_use=1))
buffer.extend({"x": [1, 2]}, {"train_iter_data_collected": 0})
buffer.sample(1, train_iter_sample_data=0), buffer.stats(), buffer.save_data("saved"), buffer.load_data("saved")
print(sorted({"numba", "ray", "torch"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "[]\n"
