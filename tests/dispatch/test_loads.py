"""What a group reports about each rank, and how a worker tells padding from real rows."""

import time

import numpy as np
import pytest

from paceline.data import SampleBatch
from paceline.dispatch import IS_PADDING, Dispatch, Recipe, Worker, WorkerGroup, register

PADDED = dict.fromkeys(("total", "echo"), Recipe(remainder="pad"))
IDLE = {"rows": 0, "tokens": 0, "padding": 0, "busy_seconds": 0}


class Adder(Worker):
    @register(Dispatch.DP_COMPUTE_METRIC, tunable=True, masks_padding=True)
    def total(self, batch):
        return batch["x"][~batch[IS_PADDING]].sum()

    @register(Dispatch.DP_COMPUTE_PROTO, tunable=True, blocking=False)
    def echo(self, batch):
        return batch

    @register(Dispatch.DP_COMPUTE_METRIC)
    def columns(self, batch):
        return list(batch)

    def work(self):
        """Return a lower bound on the time spent in here."""
        start = time.perf_counter()
        time.sleep(0.01)
        return time.perf_counter() - start

    def wait_for(self, path):
        while not path.exists():
            time.sleep(0.01)


@pytest.fixture(scope="module")
def adders(backend):
    with WorkerGroup(Adder, 2, backend, cpus_per_worker=0, recipes=PADDED) as group:
        yield group


@pytest.fixture
def pair(adders):
    adders.loads()
    return adders


def batch():
    return SampleBatch(x=[1, 2, 4], lengths=[5, 3, 7])


def counts(group):
    return [(load["rows"], load["tokens"], load["padding"]) for load in group.loads()]


def test_loads_add_up_until_they_are_read(pair):
    pair.total(batch())
    pair.total(batch())
    assert counts(pair) == [(4, 16, 0), (2, 14, 2)]
    assert pair.loads() == [IDLE, IDLE]


def test_rows_that_never_pass_through_the_caller_are_counted(pair):
    assert pair.total(pair.echo(batch())) == [3, 4]
    assert counts(pair) == [(4, 16, 0), (2, 14, 2)]


def test_busy_time_counts_once_and_outlives_its_worker(pair):
    first, second = pair.submit(1, "work"), pair.submit(1, "work")
    seconds = second.result() + first.result()
    pair.replace(1)
    idle, busy = pair.loads()
    assert idle == IDLE
    assert busy["busy_seconds"] >= seconds
    second.result()
    assert pair.loads() == [IDLE, IDLE]


@pytest.mark.parametrize("backend", ["ray"], indirect=True)
def test_loads_do_not_wait_for_a_call_in_flight(pair, tmp_path):
    waiting = pair.submit(0, "wait_for", tmp_path / "go")
    assert pair.loads() == [IDLE, IDLE]
    (tmp_path / "go").touch()
    waiting.result()
    assert pair.loads()[0]["busy_seconds"] > 0


def test_only_the_workers_of_a_padded_call_see_the_padding_column(pair):
    rows = batch()
    assert pair.total(rows) == [3, 4]
    assert list(rows) == list(pair.echo(rows).result()) == pair.columns(rows)[0] == ["x", "lengths"]


def test_every_step_of_a_padding_sequence_is_marked(pair):
    assert pair.total(SampleBatch(x=np.ones(9), seq_lens=[2, 3, 4])) == [5, 4]
