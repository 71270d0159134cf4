"""Time diagnoses of a long run, comparisons of many live runs, and a buffer's statistics, in one process."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import django
import numpy as np
from django.core.management import call_command
from django.test import Client

from benchmarks.seeding import NAMES, seed_long_run
from paceline.data import ColumnBuffer
from paceline.data.middleware import PriorityExperienceReplay
from paceline.spec import Report, parse_spec

REPORTS_OF_A_LIVE_RUN = 1500
SEEDS = 5


def show(what: str, work: Callable[[], object], repeats: int = 9, before: Callable[[], object] = list) -> None:
    times = []
    for _ in range(repeats):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"| {what} | {1000 * median(times):.3g} |", flush=True)


def time_buffers() -> None:
    for size in (10_000, 100_000, 1_000_000):
        buffer = ColumnBuffer(size).use(PriorityExperienceReplay())
        columns = {name: np.zeros((size, 4), np.float32) for name in ("obs", "new_obs")} | {"rewards": np.zeros(size)}
        buffer.extend(columns, {"priority": np.random.default_rng(0).random(size)})
        show(f"A prioritised buffer's statistics with its top rows, at {size:,} rows", buffer.stats, 101)


def time_routes(folder: Path, reports: int, count: int) -> None:
    from paceline_server.accounts.models import first_account
    from paceline_server.experiments.ingestion import ingest
    from paceline_server.experiments.models import Experiment, Run

    client, rng = Client(SERVER_NAME="localhost"), np.random.default_rng(0)
    client.force_login(owner := first_account())

    def get(path: str) -> None:
        if (response := client.get(f"/api/v1/{path}")).status_code != 200:
            raise RuntimeError(response.content)

    def report(run: Run, more: int) -> None:
        def made_up(seq: int) -> Report:
            metrics = dict(zip(NAMES, rng.normal(seq, 10, len(NAMES)).tolist(), strict=True))
            return Report(seq=seq, iteration=seq, env_steps=100 * seq, updates=seq, seconds=seq / 5, metrics=metrics)

        ingest(run, [made_up(run.seq + 1 + later) for later in range(more)])

    long_run = seed_long_run(folder, reports)
    show(f"Diagnoses of a run with {reports:,} reports", lambda: get(f"runs/{long_run}/diagnoses/"))

    runs = []
    for number in range(count):
        spec = parse_spec(
            {"algorithm": "dqn", "env": "CartPole-v1", "seed": number % SEEDS, "num_envs": number // SEEDS + 1}
        )
        experiment = Experiment.objects.create(owner=owner, name="live", spec=spec.document())
        runs.append(Run.objects.create(experiment=experiment, name="live", spec=experiment.spec, cpus=1, threads=1))
        runs[-1].claim()
        report(runs[-1], REPORTS_OF_A_LIVE_RUN)
    path = f"compare/?runs={','.join(str(run.pk) for run in runs)}"
    show(f"Comparing {count} runs of {REPORTS_OF_A_LIVE_RUN:,} reports, at first", lambda: get(path), 1)
    show("Again, with 10 new reports in each", lambda: get(path), before=lambda: [report(run, 10) for run in runs])
    show("Again, with none", lambda: get(path))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks insights", description=__doc__)
    parser.add_argument("--reports", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=50)
    options = parser.parse_args()
    print("| Work | Median ms |\n|---|--:|")
    time_buffers()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PACELINE_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="paceline_server.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        time_routes(Path(folder), options.reports, options.runs)


if __name__ == "__main__":
    main()
