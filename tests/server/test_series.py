"""Whichever way reports are stored, as rows or in chunks, they read back as they were given."""

import json
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.spec.events import Report
from paceline_server.experiments.ingestion import ingest
from paceline_server.experiments.models import Chunk, Run, chunks, records
from paceline_server.experiments.models.chunks import CHUNK_REPORTS
from paceline_server.experiments.series import read_series, read_thinned
from paceline_server.experiments.thinning import spread, thin
from tests.server.events import buffer_stats, checkpoint, reports
from tests.server.replies import follow, table

SCORE = "episode/return_mean"


def entries(values, seq=None):
    seq = np.arange(1, len(values) + 1) if seq is None else seq
    return np.asarray(np.rec.fromarrays([seq, values], dtype=chunks.ENTRY))


def random_reports(rng, first, last):
    def metrics():
        return {SCORE: rng.choice([None, rng.gauss(0, 1)])} | ({"rare": 1 / 3} if rng.random() < 0.01 else {})

    return [Report(**dict(report) | {"metrics": metrics()}) for report in reports(first, last)]


def restart(run):
    run.lose("killed")
    run.claim()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 50), st.floats(allow_infinity=False)), min_size=1), st.integers(5, 20))
def test_thinning_keeps_ends_extremes_and_a_gap(steps_and_values, limit):
    steps, values = zip(*steps_and_values, strict=True)
    whole = entries(values, np.cumsum(steps))
    kept = thin(whole, limit)
    assert len(kept) <= limit and (len(whole) > limit or len(kept) == len(whole))
    assert kept["seq"][[0, -1]].tolist() == whole["seq"][[0, -1]].tolist()
    assert kept.tobytes() == whole[np.isin(whole["seq"], kept["seq"])].tobytes()
    for summary in (np.fmin.reduce, np.fmax.reduce, np.max):
        np.testing.assert_equal(summary(kept["value"]), summary(whole["value"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=1), st.integers(2, 10))
def test_spreading_as_numbers_come_equals_spreading_once(steps, limit):
    seqs, kept = np.cumsum(steps).tolist(), []
    for seq in seqs:
        kept = [[*kept, seq][position] for position in spread([*kept, seq], limit)]
    assert kept == [seqs[position] for position in spread(seqs, limit)]
    assert len(kept) <= limit and kept[-1] == seqs[-1]


def test_a_million_points_come_bounded_with_their_spikes_and_gap(api, run):
    seq = np.arange(1, 1_000_001)
    values = np.random.default_rng(0).normal(size=len(seq))
    values[[123_455, 123_456, 654_320, 654_321]] = 50, np.nan, -40, -50
    places = np.asarray(np.rec.fromarrays([seq, seq, 10 * seq, 2 * seq, seq / 10], dtype=chunks.PLACE))
    for number, start in enumerate(range(0, len(seq), CHUNK_REPORTS)):
        own = slice(start, start + CHUNK_REPORTS)
        burst = {"burst": entries(values[own], seq[own])[:300]} if number == 7 else {}
        chunks.write(run, number, {chunks.PLACES: places[own], "a": entries(values[own], seq[own])} | burst)
    run.change({}, **records.rewind(run, len(seq)))

    def series(query):
        return api.get(f"/api/v1/runs/{run.pk}/metrics/?{query}").json()["series"]

    for points in (5, 1000):
        found = series(f"points={points}")["a"]
        assert points / 2 < len(found["seq"]) <= points
        by_seq = dict(zip(found["seq"], found["values"], strict=True))
        assert [by_seq[seq] for seq in (1, 123_456, 123_457, 654_322, 10**6)] == [values[0], 50, None, -50, values[-1]]
        assert found["env_steps"] == [10 * seq for seq in found["seq"]]
    assert len(series("points=300")["burst"]["seq"]) == 300
    # A larger spike just outside the range must not hide the one inside.
    zoomed = series("keys=a&from_seq=200000&to_seq=654321")["a"]
    assert (zoomed["seq"][0], zoomed["seq"][-1], min(zoomed["values"])) == (200_000, 654_321, -40)
    assert series("keys=a&from_seq=1000&to_seq=1299&points=300")["a"]["values"] == values[999:1299].tolist()
    assert series(f"from_seq={2**63 - 1}") == series("to_seq=0") == {}


@pytest.mark.parametrize("back_to", [0, 700, CHUNK_REPORTS, CHUNK_REPORTS + 1, 2 * CHUNK_REPORTS + 50])
def test_a_resumed_run_has_no_doubled_stretch_and_the_scores_of_an_undisturbed_one(api, run, queue_run, back_to):
    rng = random.Random(back_to)
    kept, again = random_reports(rng, 1, back_to), random_reports(rng, back_to + 1, 2300)
    ingest(run, [*kept, *[checkpoint(back_to)] * bool(back_to), *reports(back_to + 1, 2200, **{SCORE: 99, "lost": 1})])
    restart(run)
    scores = [report.metrics[SCORE] for report in kept if report.metrics[SCORE] is not None]
    assert (run.seq, run.env_steps, run.best_score) == (back_to, 10 * back_to, max(scores, default=None))
    for start in range(0, len(again), 333):
        ingest(run, again[start : start + 333])

    assert follow(api, f"/api/v1/runs/{run.pk}/reports/") == [report.model_dump() for report in kept + again]
    series = read_series(run)
    assert series.keys() == {SCORE, "rare"}
    assert series["rare"]["seq"].tolist() == [report.seq for report in kept + again if "rare" in report.metrics]
    np.testing.assert_equal(series[SCORE]["value"], np.array([one.metrics[SCORE] for one in kept + again], float))
    assert run.reports.count() == 2300 - 2 * CHUNK_REPORTS

    undisturbed = queue_run()
    undisturbed.claim()
    ingest(undisturbed, kept + again)
    first, second = Run.objects.values(*records.NO_SCORES)
    assert first == second


def test_a_summary_has_the_last_and_best_score_and_a_short_sparkline(api, run):
    for seq in range(1, 101):
        ingest(run, reports(seq, seq, **{SCORE: -abs(seq - 30)}))
    ingest(run, reports(101, 101, **{SCORE: math.nan}))
    (summary,) = api.get("/api/v1/runs/").json()["results"]
    assert (summary["last_score"], summary["best_score"]) == (-70, 0)
    assert summary["sparkline"] == [-abs(seq - 30) for seq in range(4, 101, 4)]


def test_a_fork_inherits_the_reports_up_to_its_checkpoint_and_outlives_its_parent(run, queue_run):
    given_reports = random_reports(random.Random(0), 1, 2100)
    ingest(run, given_reports)
    fork = queue_run()
    records.inherit(fork, run, 1500)
    fork.change({}, **records.rewind(fork, 1500))
    run.delete()
    assert fork.reports_after(0, 9999) == [report.model_dump() for report in given_reports[:1500]]
    assert set(Chunk.objects.values_list("run", "number")) == {(fork.pk, 0)}


def test_a_reader_loses_nothing_to_a_chunk_that_is_packed_under_it(run, monkeypatch):
    ingest(run, reports(1, 1100, a=1))
    reader, packed_columns = Run.objects.get(pk=run.pk), chunks._packed_columns

    def pack_meanwhile(*arguments):
        columns = packed_columns(*arguments)
        ingest(run, reports(run.seq + 1, 2 * CHUNK_REPORTS, a=1))
        return columns

    monkeypatch.setattr(chunks, "_packed_columns", pack_meanwhile)
    assert [report["seq"] for report in reader.reports_after(1000, 100)] == list(range(1001, 1101))


def test_a_metric_that_is_not_finite_is_a_gap_in_strict_json(api, run):
    ingest(run, reports(1, 1, loss=1) + reports(2, 2, loss=math.nan) + reports(3, 1030, loss=math.inf))
    detail, metrics, page = (
        json.loads(api.get(f"/api/v1/runs/{run.pk}/{route}").content, parse_constant=pytest.fail)
        for route in ("", "metrics/?points=2000", "reports/?limit=2")
    )
    assert detail["metrics"] == page["results"][1]["metrics"] == {"loss": None}
    assert metrics["series"]["loss"]["values"] == [1] + [None] * 1029


def test_a_short_series_comes_whole_and_a_sparse_one_keeps_its_places(api, run):
    ingest(run, reports(1, 299, a=1, b=2) + reports(300, 300, a=1, rare=3))
    series = api.get(f"/api/v1/runs/{run.pk}/metrics/?keys=a,rare,unknown&points=300").json()["series"]
    assert series.keys() == {"a", "rare"}
    assert series["a"]["seq"] == list(range(1, 301))
    assert series["rare"] == {"seq": [300], "env_steps": [3000], "updates": [300], "seconds": [30], "values": [3]}


def test_workers_figures_are_summed_and_rewound_and_drawn_only_on_request(api, run):
    figures = {"dispatch/learner_0/rows": 3, "dispatch/workers_replaced": 1}
    ingest(run, [*reports(1, 2, **figures), checkpoint(2), *reports(3, 3, **figures)])
    ingest(run, reports(4, 5, **figures))
    url = f"/api/v1/runs/{run.pk}/"
    assert api.get(url).json()["worker_totals"] == {"dispatch/learner_0/rows": 15}
    assert read_thinned(run, (), 10).keys() == {"dispatch/workers_replaced"}
    assert read_thinned(run, ["dispatch/learner_0/rows"], 10).keys() == {"dispatch/learner_0/rows"}
    restart(run)
    assert api.get(url).json()["worker_totals"] == {"dispatch/learner_0/rows": 6}


def test_the_reports_table_has_a_column_for_every_metric(api, run):
    ingest(run, reports(1, 1, early=-1.5) + reports(2, 1029, loss=0.1) + reports(1030, 1030, loss=math.nan, late=2))
    rows = table(api, f"/api/v1/runs/{run.pk}/reports.csv")
    assert [row["seq"] for row in rows] == [str(seq) for seq in range(1, 1031)]
    assert list(rows[0]) == ["seq", "iteration", "env_steps", "updates", "seconds", "early", "late", "loss"]
    assert list(rows[0].values()) == ["1", "1", "10", "1", "0.1", "-1.5", "", ""]
    assert list(rows[-1].values())[-3:] == ["", "2.0", ""]


def test_the_buffer_can_be_seen_as_it_was_at_any_report_of_a_short_run(api, run):
    url = f"/api/v1/runs/{run.pk}/buffer/"
    assert api.get(url).status_code == 404
    ingest(run, [*reports(1, 2), buffer_stats(2), checkpoint(2), *reports(3, 5), buffer_stats(5)])
    assert follow(api, f"{url}history/") == [{"seq": 2, "env_steps": 20}, {"seq": 5, "env_steps": 50}]
    assert [api.get(url + query).json().get("size") for query in ("", "?seq=4", "?seq=1")] == [5, 2, None]
    restart(run)
    assert api.get(url).json()["size"] == 2


def test_a_long_run_keeps_evenly_spaced_snapshots_and_the_newest(api, run):
    stats = buffer_stats(1)
    for start in range(1, 1003, 77):
        batch = [(report, stats.model_copy(update={"seq": report.seq})) for report in reports(start, start + 76)]
        ingest(run, [event for pair in batch for event in pair])
    seqs = [moment["seq"] for moment in follow(api, f"/api/v1/runs/{run.pk}/buffer/history/")]
    assert seqs == [*range(8, 1078, 8), 1078]
