"""What only workers in processes of their own can do: run side by side, die, hang, and not fit."""

import importlib.util
import multiprocessing
import os
import signal
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from paceline.data import SampleBatch
from paceline.dispatch import (
    Dispatch,
    Recipe,
    Worker,
    WorkerDied,
    WorkerError,
    WorkerGroup,
    cluster,
    register,
    wait_any,
)


class Fragile(Worker):
    @register(Dispatch.ONE_TO_ALL)
    def pid(self):
        return os.getpid()

    @register(Dispatch.ALL_TO_ALL)
    def act(self, action):
        if action == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if action == "hang":
            threading.Event().wait()
        return {"lock": threading.Lock(), "rest": None}[action]

    @register(Dispatch.ALL_TO_ALL, tunable=True)
    def act_briefly(self, action):
        return self.act(action)

    @register(Dispatch.ONE_TO_ALL, blocking=False)
    def batch_once_there_is(self, path):
        while not path.exists():
            time.sleep(0.01)
        return SampleBatch(x=np.arange(3))

    @register(Dispatch.RANK_ZERO, blocking=False)
    def head(self, items):
        return items[0]

    @register(Dispatch.DP_COMPUTE_METRIC, blocking=False)
    def total(self, batch):
        return batch["x"].sum()

    def fork_a_child(self):
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
        child.start()
        return child.pid


@pytest.fixture(scope="module")
def pair():
    with WorkerGroup(Fragile, 2, "ray", cpus_per_worker=0, recipes={"act_briefly": Recipe(timeout=0.5)}) as group:
        yield group


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_death_is_reported_while_another_rank_still_waits_and_replace_mends_it(pair):
    before = pair.pid()
    with pytest.raises(WorkerDied, match="Worker 1 died before it finished act") as caught:
        pair.act(["hang", "die"])
    assert caught.value.rank == 1
    with pytest.raises(WorkerDied):
        pair.submit(1, "pid").result()
    pair.replace(0)
    pair.replace(1)
    assert set(pair.pid()).isdisjoint(before)


def test_an_exception_is_reported_while_another_rank_still_waits(pair):
    with pytest.raises(WorkerError, match="Worker 1 raised KeyError"):
        pair.act(["hang", "unknown"])
    pair.replace(0)


def test_a_stuck_worker_is_killed(pair, eventually):
    pids = pair.pid()
    with pytest.raises(WorkerDied, match=r"Worker 1 did not finish act_briefly within 0\.5 s"):
        pair.act_briefly(["rest", "hang"])
    eventually(lambda: gone(pids[1]))
    pair.replace(1)


def test_wait_any_finds_a_stuck_worker_among_busy_ones(pair):
    pair.pid()
    stuck = pair.submit(0, "act_briefly", "hang")
    with pytest.raises(TimeoutError):
        wait_any([stuck], timeout=0)
    while wait_any([stuck, pair.submit(1, "pid")]) is not stuck:
        pass
    with pytest.raises(WorkerDied, match="Worker 0 did not finish"):
        stuck.result()
    pair.replace(0)


def test_a_result_that_cannot_be_pickled_is_the_workers_error(pair):
    with pytest.raises(WorkerError, match=r"Worker 0 failed in act(?s:.*)pickle"):
        pair.act(["lock", "rest"])


def test_a_chain_of_calls_is_submitted_before_its_first_result_exists(pair, tmp_path):
    totals = pair.total(pair.head(pair.batch_once_there_is(tmp_path / "go")))
    assert not totals.done()
    (tmp_path / "go").touch()
    assert totals.result() == [1, 2]


def test_a_large_argument_is_stored_once_and_a_small_one_never(pair, monkeypatch):
    import ray

    stored = []
    put = ray.put
    monkeypatch.setattr(ray, "put", lambda value: stored.append(value) or put(value))
    for items in ({"small": np.zeros(10)}, {"first": np.zeros(10_000), "second": [np.zeros(10_000)]}):
        with pytest.raises(WorkerError, match="exists"):
            pair.batch_once_there_is(items).result()
    assert [list(value) for value in stored] == [["first", "second"]]


def test_children_of_a_worker_end_with_it(eventually):
    with WorkerGroup(Fragile, 2, "ray") as group:
        killed, closed = (group.submit(rank, "fork_a_child").result() for rank in range(2))
        group.submit(0, "act", "die")
        eventually(lambda: gone(killed))
        assert not gone(closed)
    eventually(lambda: gone(closed))


def test_a_worker_can_own_a_group_which_dies_with_it(eventually):
    class Owner(Fragile):
        @register(Dispatch.RANK_ZERO)
        def hire(self):
            self.group = WorkerGroup(Fragile, 1, "ray")
            return self.group.pid()[0]

    with WorkerGroup(Owner, 1, "ray") as owner:
        hired = owner.hire()
        assert not gone(hired)
        owner.submit(0, "act", "die")
        eventually(lambda: gone(hired))


def test_workers_import_what_the_owner_can_now(tmp_path, monkeypatch):
    cluster.ensure_ray()
    (tmp_path / "added_late.py").write_text("ANSWER = 42")
    (tmp_path / "file.py").write_text(
        "import os\n"
        "from paceline.dispatch import Worker\n"
        "class Reader(Worker):\n"
        "    def read(self):\n"
        "        import added_late\n"
        "        return added_late.ANSWER, os.getcwd()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    spec = importlib.util.spec_from_file_location("loaded_from_a_path", tmp_path / "file.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, spec.name, module)
    spec.loader.exec_module(module)
    with WorkerGroup(module.Reader, 1, "ray") as group:
        assert group.submit(0, "read").result() == (42, str(tmp_path))


@pytest.mark.parametrize(
    ("needs", "figures"),
    [
        ({"cpus_per_worker": 5000}, "10000 CPUs and 0 GPUs"),
        ({"cpus_per_worker": 0, "gpus_per_worker": 500}, "0 CPUs and 1000 GPUs"),
    ],
)
def test_a_group_that_can_never_fit_is_refused_with_both_figures(needs, figures):
    with pytest.raises(ValueError, match=rf"2 workers need {figures}, but the cluster has \d+ CPUs and \d+ GPUs"):
        WorkerGroup(Fragile, 2, "ray", **needs)


def test_a_group_that_finds_the_cluster_full_gives_up():
    import ray

    cluster.ensure_ray()
    cpus = int(ray.cluster_resources()["CPU"])
    with (
        WorkerGroup(Fragile, 1, "ray"),
        pytest.raises(WorkerDied, match=rf"Worker 0 did not start within 0\.5 s\. It needs {cpus} CPUs"),
    ):
        WorkerGroup(Fragile, 1, "ray", cpus_per_worker=cpus, timeout=0.5)
