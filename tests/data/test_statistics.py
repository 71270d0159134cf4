import json

import numpy as np
import pytest

from paceline.data import ColumnBuffer, DequeBuffer, statistics
from paceline.data.middleware import PriorityExperienceReplay, sample_range_view, staleness_check, use_time_check
from paceline.spec.events import BufferStats


@pytest.mark.parametrize("count", [0, 1, 5])
def test_stats_are_strict_json_in_the_form_of_the_event(filled, count):
    stack = PriorityExperienceReplay(), staleness_check()
    stats = filled(count, *stack, size=5, train_iter_data_collected=range(5), priority=range(5)).stats()
    assert BufferStats(seq=1, **json.loads(json.dumps(stats, allow_nan=False))).model_dump(exclude={"seq"}) == stats
    assert stats["histograms"].keys() == {"priority", "age", "staleness", "use_count"}
    assert all(len(each["edges"]) == len(each["counts"]) + 1 for each in stats["histograms"].values())


def test_a_small_buffer_is_counted_exactly(filled):
    buffer = filled(5, staleness_check(max_staleness=2), size=4, train_iter_data_collected=[0, 0, 1, 3, 3])
    buffer.sample(indices=[buffer.get(-1).index] * 2, train_iter_sample_data=3)
    stats = buffer.stats()
    assert (stats["fill"], stats["samples_per_insert"]) == (3 / 4, 2 / 5)
    assert stats["evictions"] == {"capacity": 1, "stale": 1}
    assert (stats["middleware"][0]["evicted"], stats["top_rows"]) == (1, [])
    counts = {name: histogram["counts"] for name, histogram in stats["histograms"].items()}
    assert counts == {"age": [1, 1, 1], "use_count": [2, 0, 1], "staleness": [2, 0, 1]}


def test_the_probe_of_a_large_buffer_is_not_fooled_by_interleaved_envs():
    buffer = ColumnBuffer(2**16).use(PriorityExperienceReplay())
    buffer.extend({"x": np.zeros(2**16)}, {"priority": np.tile([1, 1, 1, 100], 2**14)})
    histogram = buffer.stats()["histograms"]["priority"]
    assert (histogram["edges"][0], histogram["edges"][12], histogram["edges"][-1]) == pytest.approx((1, 10, 100))
    assert sum(histogram["counts"]) == 2**16
    assert histogram["counts"][-1] == pytest.approx(2**14, rel=0.1)


def test_stats_do_not_change_later_samples(filled, xs):
    watched, unwatched = filled(50), filled(50)
    watched.stats()
    assert xs(watched.sample(20)) == xs(unwatched.sample(20))


def test_rates_cover_the_last_few_seconds(filled, monkeypatch):
    clock = iter([0, 2, 10])
    monkeypatch.setattr(statistics, "perf_counter", lambda: next(clock))
    buffer = filled(6)
    assert buffer.stats()["push_rate"] == 3
    buffer.sample(4)
    stats = buffer.stats()
    assert (stats["push_rate"], stats["sample_rate"]) == (0, 0.5)


def test_each_stage_says_what_it_admitted_evicted_and_lets_through(filled):
    buffer = filled(10, use_time_check(max_use=1), sample_range_view(start=-4))
    buffer.sample(3)
    stages = [(s["rule"], s["admitted"], s["evicted"], s["drawable"]) for s in buffer.stats()["middleware"]]
    assert stages == [
        ("Evicts a row after 1 draw.", 10, 3, 7),
        ("Draws only from rows[-4:], counted from the oldest.", 10, 0, 4),
    ]


def test_top_rows_are_the_live_rows_of_the_highest_priority(filled):
    buffer = filled(4, PriorityExperienceReplay(), size=9, priority=[2, 9, 7, 0.5])
    buffer.delete(buffer.get(1).index)
    buffer.sample(indices=[buffer.get(0).index])
    rows = [(row["priority"], row["age"], row["use_count"], row["columns"]) for row in buffer.stats()["top_rows"]]
    assert rows == [(7, 1, 0, {"x": "2"}), (2, 3, 1, {"x": "0"}), (0.5, 0, 0, {"x": "3"})]


def test_a_new_rows_borrowed_priority_does_not_put_it_on_top(filled):
    buffer = filled(3, PriorityExperienceReplay())
    assert buffer.stats()["top_rows"] == []
    buffer.sample(indices=[index := buffer.get(1).index])
    buffer.update(index, meta={"priority": 0.25})
    assert [(row["index"], row["priority"]) for row in buffer.stats()["top_rows"]] == [(index, 0.25)]
    buffer.clear()
    assert buffer.stats()["top_rows"] == []


@pytest.mark.parametrize(("size", "readings"), [(513, 1), (100_000, 1), (300_000, 3)])
def test_top_rows_match_a_sort_once_each_part_of_the_buffer_has_had_its_turn(size, readings):
    buffer, rng = ColumnBuffer(size).use(PriorityExperienceReplay()), np.random.default_rng(size)
    index = buffer.extend({"x": np.arange(size)}, {"priority": 1.0})
    for _ in range(2):
        buffer.update(index, meta={"priority": (priorities := rng.random(size))})
        rows = [buffer.stats()["top_rows"] for _ in range(readings)][-1]
        assert [int(row["columns"]["x"]) for row in rows] == np.argsort(-priorities)[:8].tolist()


def test_top_rows_summarise_images_and_long_text(device):
    buffer = ColumnBuffer(4, device=device).use(PriorityExperienceReplay())
    image = np.full((4, 84, 84), 7, np.uint8)
    buffer.push({"obs": {"camera": image, "speed": np.float32([0.123456, -2])}, "done": True}, {"priority": 1})
    assert buffer.stats()["top_rows"][0]["columns"] == {
        "obs/camera": "4\N{MULTIPLICATION SIGN}84\N{MULTIPLICATION SIGN}84 uint8, from 7 to 7, mean about 7",
        "obs/speed": "[0.1235, -2]",
        "done": "True",
    }
    texts = DequeBuffer(4).use(PriorityExperienceReplay())
    texts.push("long " * 10_000, {"priority": 1})
    assert len(texts.stats()["top_rows"][0]["columns"]["data"]) < 50
