import json

import numpy as np
import pytest

from paceline.data import ColumnBuffer, statistics
from paceline.data.middleware import PriorityExperienceReplay, staleness_check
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
    assert stats["middleware"] == [{"name": "staleness_check", "stats": {"evicted": 1}}]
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
