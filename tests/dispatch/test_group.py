"""What both backends promise alike."""

import threading

import numpy as np
import pytest

from paceline.data import SampleBatch
from paceline.dispatch import Dispatch, Execute, Recipe, Worker, WorkerError, WorkerGroup, register, wait_any


class Clerk(Worker):
    def __init__(self, greeting="hello", *, broken_rank=None):
        if self.rank == broken_rank:
            raise OSError("no such desk")
        self.identity = (greeting, self.rank, self.world_size)
        self.notes = []

    @register(Dispatch.ONE_TO_ALL)
    def identify(self):
        return self.identity

    @register(Dispatch.ONE_TO_ALL)
    def echo(self, *args, **kwargs):
        return args, kwargs

    @register(Dispatch.ALL_TO_ALL)
    def add(self, x, y):
        return self.rank, x + y

    @register(Dispatch.DP_COMPUTE)
    def invert(self, x):
        return 1 / x

    @register(Dispatch.RANK_ZERO)
    def lead(self, value):
        return self.rank, value

    @register(Dispatch.ALL_TO_ALL, execute_mode=Execute.RANK_ZERO)
    def note(self, value):
        self.notes.append(value)
        return self.notes

    @register(Dispatch.DP_COMPUTE_PROTO)
    def scale(self, batch, factor=2):
        batch["x"] *= factor
        return SampleBatch(x=batch["x"], rank=np.full(len(batch), self.rank))

    @register(Dispatch.DP_COMPUTE_PROTO_WITH_FUNC)
    def apply(self, function, *batches):
        return function(*batches)

    @register(Dispatch.DP_COMPUTE_METRIC)
    def gradient(self, batch, weight, total):
        return np.sum(2 * (weight * batch["x"] - 1) * batch["x"]) / total

    @register(Dispatch.DP_COMPUTE_PROTO, blocking=False)
    def increment_later(self, batch):
        return SampleBatch(x=batch["x"] + 1)

    @register(Dispatch.DP_COMPUTE, blocking=False)
    def invert_later(self, x):
        return 1 / x

    def read_notes(self):
        return self.notes

    def raise_with_a_lock(self):
        raise ValueError("cannot travel", threading.Lock())


@pytest.fixture(scope="module")
def three(backend):
    with WorkerGroup(Clerk, 3, backend, args=("hi",), cpus_per_worker=0) as group:
        yield group


@pytest.fixture(scope="module")
def four(backend):
    with WorkerGroup(Clerk, 4, backend, cpus_per_worker=0) as group:
        yield group


def rows(count):
    return SampleBatch(x=np.arange(count, dtype=np.float32))


def test_rank_and_world_size_are_set_before_init(three):
    assert three.identify() == [("hi", 0, 3), ("hi", 1, 3), ("hi", 2, 3)]


def test_one_to_all_gives_each_worker_a_list_as_long_as_the_world_size_whole(three):
    assert three.echo([1, 2, 3], method=[4, 5, 6]) == [(([1, 2, 3],), {"method": [4, 5, 6]})] * 3


def test_large_and_stored_arguments_arrive_as_values(three):
    weights = {"layer": np.arange(100_000)}
    for args, kwargs in three.echo(weights, stored=three.put("value")):
        np.testing.assert_array_equal(args[0]["layer"], weights["layer"])
        assert kwargs == {"stored": "value"}


def test_all_to_all_gives_each_rank_its_item(three):
    assert three.add([1, 2, 3], y=[10, 20, 30]) == [(0, 11), (1, 22), (2, 33)]


@pytest.mark.parametrize(("y", "found"), [([1, 2], "2 items"), (5, "int"), ("abc", "str")])
def test_a_scatter_never_guesses_a_broadcast(three, y, found):
    with pytest.raises(ValueError, match=f"add: argument y must be a list .* 3 ranks, got {found}"):
        three.add([1, 2, 3], y=y)


def test_rank_zero_alone_runs_and_gets_its_arguments_whole(three):
    assert three.lead([1, 2, 3]) == (0, [1, 2, 3])
    assert three.note([1, 2, 3]) == [[1, 2, 3]]
    assert three.submit(1, "read_notes").result() == []


@pytest.mark.parametrize(
    ("workers", "ranks"), [("four", [0, 1]), ("three", [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]), ("three", [])]
)
def test_uneven_batches_come_back_in_order_and_leave_the_callers_alone(three, four, workers, ranks):
    batch = rows(len(ranks))
    result = {"three": three, "four": four}[workers].scale(batch, factor=3)
    assert result["x"].tolist() == [3 * row for row in range(len(ranks))]
    assert result["rank"].tolist() == ranks
    assert batch["x"].tolist() == list(range(len(ranks)))


def test_uneven_batches_give_the_one_worker_gradient(three, four):
    # d/dw mean((w x - 1) ** 2) at w = 2 is 4 mean(x ** 2) - 2 mean(x).
    assert sum(four.gradient(rows(2), 2, total=2)) == pytest.approx(4 * 0.5 - 2 * 0.5)
    assert sum(three.gradient(rows(10), 2, total=10)) == pytest.approx(4 * 28.5 - 2 * 4.5)


def test_a_function_is_applied_to_batches_that_are_split_alike(three):
    result = three.apply(lambda a, b: SampleBatch(x=a["x"] * b["x"]), rows(4), rows(4))
    assert result["x"].tolist() == [0, 1, 4, 9]


def test_an_empty_shard_does_not_change_the_dtype(four):
    result = four.apply(lambda batch: SampleBatch(y=np.array([int(x) for x in batch["x"]])), rows(2))
    assert result["y"].dtype == np.int64


def test_a_split_method_may_return_nothing(three):
    assert three.apply(lambda batch: None, rows(4)) is None


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((rows(4),), TypeError, "a function as the first argument"),
        ((len, [1, 2, 3]), TypeError, "expected a SampleBatch"),
        ((len, rows(4), rows(5)), ValueError, r"same length, got \[4, 5\]"),
        ((len, SampleBatch(x=[1, 2], y=[1])), ValueError, "'y' has 1 rows"),
        ((len, rows(4)), TypeError, "rank 0 returned int"),
        ((lambda batch: batch[:1], rows(4)), ValueError, "rank 0 got 2 rows and returned 1"),
    ],
)
def test_a_bad_split_or_join_names_its_cause(three, arguments, error, message):
    with pytest.raises(error, match=message):
        three.apply(*arguments)


def test_an_exception_arrives_with_rank_traceback_and_cause_and_the_worker_lives(three):
    with pytest.raises(WorkerError, match=r"(?s)Worker 1 raised ZeroDivisionError in invert.*return 1 / x") as caught:
        three.invert([1, 0, 2])
    assert caught.value.rank == 1
    assert isinstance(caught.value.cause, ZeroDivisionError)
    assert three.invert([1, 4, 2]) == [1, 0.25, 0.5]


def test_an_exception_that_cannot_be_pickled_still_arrives(three):
    future = three.submit(2, "raise_with_a_lock")
    with pytest.raises(WorkerError, match=r"Worker 2 raised ValueError(?s:.*)cannot travel"):
        future.result()


def test_a_failing_constructor_fails_the_group(backend):
    with pytest.raises(WorkerError, match=r"Worker 1 raised OSError in __init__(?s:.*)no such desk"):
        WorkerGroup(Clerk, 2, backend, kwargs={"broken_rank": 1})


def test_a_future_passes_to_a_group_of_another_size(three, four):
    once = three.increment_later(rows(5))
    twice = four.increment_later(once)
    result = three.scale(batch=twice, factor=10)
    assert result["x"].tolist() == [20, 30, 40, 50, 60]
    assert result["rank"].tolist() == [0, 0, 1, 1, 2]
    assert twice.done()
    assert twice.result()["x"].tolist() == [2, 3, 4, 5, 6]


def test_futures_stand_for_their_results_in_every_mode(three):
    halves = three.invert_later([2, 2, 2])
    assert three.echo(halves) == [(([0.5] * 3,), {})] * 3
    assert three.lead(halves) == (0, [0.5] * 3)
    assert three.invert(halves) == [2, 2, 2]
    assert three.submit(0, "invert", three.submit(2, "invert", 4)).result() == 4


def test_a_failed_future_fails_the_call_that_takes_it(three, four):
    with pytest.raises(WorkerError, match="Worker 2 raised ZeroDivisionError in invert_later"):
        four.echo(three.invert_later([1, 1, 0]))


def test_wait_any_returns_the_oldest_finished_call(three):
    futures = [three.submit(rank, "identify") for rank in (2, 0, 1)]
    assert [future.result()[1] for future in futures] == [2, 0, 1]
    assert wait_any(reversed(futures)).rank == 2
    with pytest.raises(ValueError, match="at least one future"):
        wait_any([])


def test_replace_starts_a_fresh_worker_with_the_same_arguments(three):
    three.submit(2, "note", "old").result()
    three.replace(2)
    assert three.submit(2, "read_notes").result() == []
    assert three.identify()[2] == ("hi", 2, 3)


def test_close_lets_workers_clean_up_and_refuses_later_calls(backend, tmp_path):
    class Tidy(Clerk):
        def identify(self):
            return "overridden"

        def close(self):
            (tmp_path / "closed").touch()
            raise RuntimeError("ignored")

    with WorkerGroup(Tidy, 1, backend) as group:
        assert group.identify() == ["overridden"]
    group.close()
    assert (tmp_path / "closed").exists()
    for call in (group.identify, lambda: group.submit(0, "identify"), lambda: group.replace(0)):
        with pytest.raises(RuntimeError, match="Tidy workers is closed"):
            call()


def test_one_local_worker_gets_the_very_arguments_and_fails_like_any_other():
    weights = np.zeros(3)
    with WorkerGroup(Clerk, 1) as group:
        [(args, _)] = group.echo(weights, group.submit(0, "invert", 4))
        assert args[0] is weights
        assert args[1] == 0.25
        with pytest.raises(WorkerError, match="Worker 0 raised TypeError in identify"):
            group.identify("unexpected")


def test_submit_refuses_an_unknown_rank_or_method(three):
    with pytest.raises(ValueError, match="rank: expected 0 to 2, got -1"):
        three.submit(-1, "identify")
    with pytest.raises(AttributeError, match="Clerk has no method identity"):
        three.submit(0, "identity")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cls": dict}, "cls: expected a subclass of Worker"),
        ({"world_size": 0}, "world_size"),
        ({"backend": "mpi"}, "backend: expected 'local' or 'ray'"),
        ({"timeout": 0}, "timeout"),
        ({"cpus_per_worker": -1}, "cpus_per_worker"),
        ({"gpus_per_worker": 1.5}, "gpus_per_worker"),
        ({"recipes": {"scael": Recipe()}}, "recipes.scael: Clerk registers only identify, "),
        ({"recipes": {"scale": Recipe()}}, "recipes.scale: this method is not tunable"),
    ],
)
def test_a_bad_group_is_refused_by_name(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        WorkerGroup(**{"cls": Clerk, "world_size": 1} | change)


def test_a_method_cannot_hide_one_of_the_group():
    class Clashing(Worker):
        @register()
        def submit(self): ...

    with pytest.raises(ValueError, match=r"Clashing\.submit cannot be registered"):
        WorkerGroup(Clashing, 1)


def test_a_stored_batch_is_split_like_any_other(three):
    assert three.scale(three.put(rows(4)))["x"].tolist() == [0, 2, 4, 6]
