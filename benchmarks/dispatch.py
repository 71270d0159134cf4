"""Measure the dispatch library: `python -m benchmarks.dispatch [plan] [calls] [head] [machines]`."""

import argparse
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from paceline.data import SampleBatch
from paceline.dispatch import Dispatch, Recipe, Worker, WorkerGroup, cluster, plan, register, wait_any
from tests.dispatch.machines import HEAD, POSSIBLE, Machine, two_machines

RANKS = 8

ACROSS_MACHINES = """
    import time, numpy
    from benchmarks.dispatch import median_seconds

    group = WorkerGroup(Peer, 2, "ray", cpus_per_worker=1)
    group.join()
    weights = numpy.ones(1_000_000, "float32")
    cases = {
        "ONE_TO_ALL, a number": lambda: group.where(1),
        "ONE_TO_ALL, 4 MB": lambda: group.where(weights),
        "a call that all-reduces 4 MB": lambda: group.add_ranks(1_000_000),
    }
    seconds = median_seconds(*cases.values(), rounds=15, calls=5)
    print("; ".join(f"{name}: {each * 1e3:.1f} ms" for name, each in zip(cases, seconds)))
    input()
    start = time.perf_counter()
    try:
        group.where()
    except WorkerDied:
        print(f"noticed after {time.perf_counter() - start:.1f} s")
"""


class Echo(Worker):
    @register(Dispatch.ONE_TO_ALL)
    def ping(self, value: object) -> None:
        pass

    def rest(self) -> None:
        time.sleep(600)

    @register(Dispatch.DP_COMPUTE_PROTO)
    def score(self, batch: SampleBatch) -> SampleBatch:
        return SampleBatch(score=batch["obs"][:, 0].copy())


def median_seconds(*functions: Callable[[], object], rounds: int, calls: int = 1) -> list[float]:
    """Return each function's median time per call. They take turns, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(rounds):
        for function, record in zip(functions, times, strict=True):
            start = time.perf_counter()
            for _ in range(calls):
                function()
            record.append((time.perf_counter() - start) / calls)
    return [statistics.median(record) for record in times]


def long_tailed(count: int, seed: int = 0) -> np.ndarray:
    """Return log-normal lengths with a median of 150 tokens, cut off at 8,192."""
    return np.random.default_rng(seed).lognormal(5, 1, count).clip(1, 8192).astype(np.int64)


def excess(lengths: np.ndarray, recipe: Recipe) -> float:
    """Return how far the heaviest rank is above a bound that no split can beat: the mean load, or the largest row."""
    costs = lengths ** (2 if recipe.balance_by == "tokens_squared" else 1)
    heaviest = max(costs[rows].sum() for rows in plan(lengths, None, RANKS, recipe).indices)
    return heaviest / max(costs.sum() / RANKS, costs.max()) - 1


def measure_plan() -> None:
    print(f"Heaviest of {RANKS} ranks above the lower bound, worst of 20 seeds")
    recipes = [
        Recipe(split="contiguous", balance_by="tokens"),
        Recipe(split="balanced", balance_by="tokens"),
        Recipe(split="balanced", balance_by="tokens_squared"),
    ]
    for recipe in recipes:
        worst = {
            count: max(excess(long_tailed(count, seed), recipe) for seed in range(20))
            for count in (32, 64, 256, 4096, 100_000)
        }
        print(f"  {recipe.split}, {recipe.balance_by}:", ", ".join(f"{n} rows {e:.2%}" for n, e in worst.items()))

    print("Planning 100,000 rows")
    lengths, groups = long_tailed(100_000), np.random.default_rng(0).permutation(100_000) // 8
    balanced = {"split": "balanced", "balance_by": "tokens"}
    for fields in ({}, balanced, balanced | {"keep_together": "group"}, balanced | {"micro_batch_tokens": 8192}):
        [seconds] = median_seconds(partial(plan, lengths, groups, RANKS, Recipe(**fields)), rounds=15)
        print(f"  {fields or 'contiguous'}: {seconds * 1e3:.1f} ms")


def measure_calls() -> None:
    worker, local = Echo(), WorkerGroup(Echo, 1)
    direct, dispatched = median_seconds(lambda: worker.ping(1), lambda: local.ping(1), rounds=30, calls=10_000)
    print(f"One local worker: ONE_TO_ALL adds {(dispatched - direct) * 1e6:.2f} µs")

    cluster.ensure_ray()
    import ray

    bare_echo: Any = ray.remote(Echo)
    actors = [bare_echo.options(num_cpus=0.25, enable_task_events=False).remote() for _ in range(2)]
    weights = np.ones(1_000_000, np.float32)
    small, large = (SampleBatch(obs=np.ones((rows, 64), np.float32)) for rows in (64, 16_384))

    def bare_ping(value: object) -> object:
        return ray.get([actor.ping.remote(value) for actor in actors])

    def bare_score(batch: SampleBatch) -> SampleBatch:
        halves = zip(actors, batch.timeslices(num_slices=2), strict=True)
        return SampleBatch.concat_samples(ray.get([actor.score.remote(half) for actor, half in halves]))

    with WorkerGroup(Echo, 2, "ray") as group:
        cases = {
            "ONE_TO_ALL, a number": (lambda: bare_ping(1), lambda: group.ping(1)),
            "ONE_TO_ALL, 4 MB": (lambda: bare_ping(ray.put(weights)), lambda: group.ping(weights)),
            "DP_COMPUTE_PROTO, 16 kB": (lambda: bare_score(small), lambda: group.score(small)),
            "DP_COMPUTE_PROTO, 4 MB": (lambda: bare_score(large), lambda: group.score(large)),
            "submit, wait_any, result": (
                lambda: ray.get(ray.wait([actors[0].ping.remote(1)])[0][0]),
                lambda: wait_any([group.submit(0, "ping", 1)]).result(),
            ),
        }
        print("Two Ray workers: bare actors, then a group")
        for name, pair in cases.items():
            bare, ours = median_seconds(*pair, rounds=40, calls=20)
            print(f"  {name}: {bare * 1e6:.0f} µs, {ours * 1e6:.0f} µs, {ours / bare:.2f}x")

        print("The caller's CPU time for submit, wait_any and result")
        pending = []
        for count in (0, 100, 800):
            pending += [group.submit(1, "rest") for _ in range(count - len(pending))]
            start = time.process_time()
            for _ in range(200):
                wait_any([*pending, group.submit(0, "ping", 1)]).result()
            print(f"  with {count} other calls in flight: {(time.process_time() - start) / 200 * 1e6:.0f} µs")


def measure_head() -> None:
    others = set(psutil.Process().children(recursive=True))
    start = time.perf_counter()
    with cluster.start_head() as head:
        head.wait_until_ready()
        print(f"A head is ready in {time.perf_counter() - start:.2f} s")
        time.sleep(3)
        processes = set(psutil.Process().children(recursive=True)) - others
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(10)
        busy = sum(sum(process.cpu_times()[:2]) for process in processes) - before
        memory = sum(process.memory_full_info().uss for process in processes)
        print(f"  idle: {busy / 10:.1%} of a core, {memory / 1e6:.0f} MB of its own in {len(processes)} processes")


def measure_machines() -> None:
    if not POSSIBLE:
        print("Two machines: skipped, because network namespaces need root and iproute2")
        return
    for accident in (Machine.kill, Machine.unplug):
        with tempfile.TemporaryDirectory() as folder, two_machines(Path(folder)) as (first, second):
            second.serve("--join", HEAD, "--cpus=1")
            driver = first.drive(ACROSS_MACHINES, PYTHONPATH=str(Path(__file__).parents[1]))
            print("A worker on each of two machines:", driver.stdout.readline().strip())
            accident(second)
            print(f"  {accident.__name__} the second:", *re.findall("noticed.*", driver.communicate("\n")[0]))


def main() -> None:
    parts = {"plan": measure_plan, "calls": measure_calls, "head": measure_head, "machines": measure_machines}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
