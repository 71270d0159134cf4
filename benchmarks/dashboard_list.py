"""The longest main-thread task while the Experiments and Compare pages each follow 50 live runs.

No small machine can train 50 runs at once. So the reconciler is paused, and a process in its place stores made-up
reports through the real ingestion. The database, the API and the page are the real ones.
"""

import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser

from benchmarks.seeding import NAMES
from benchmarks.served import Server, chromium

SETTINGS, SEEDS = 10, 5
REPORTS_PER_SECOND = 5
REPORTS_AT_START = 200
TARGET_MS = 100

# Chromium reports no task that is shorter than 50 ms.
_NOTE_LONG_TASKS = """
    window.longest = 0;
    new PerformanceObserver((tasks) => {
        for (const { duration } of tasks.getEntries()) longest = Math.max(longest, duration);
    }).observe({ type: "longtask" });
"""


def rows(server: Server, browser: Browser, seconds: float = 15) -> list[tuple[str, str, str, bool]]:
    """Return, for each page: what was measured, the figure, the target, and whether it was met. Loading counts."""
    found = []
    with _live_runs(server) as experiment, browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.request.get(server.token("--link"))
        context.add_init_script(_NOTE_LONG_TASKS)
        for name, path, count in (("Experiments", "/", SETTINGS * SEEDS), ("Compare", "/compare", SETTINGS)):
            page = context.new_page()
            page.goto(f"{server.url}{path}?experiment={experiment}")
            table = page.wait_for_selector(f"tbody:has(tr:nth-child({count}))")
            assert table is not None
            before = table.text_content()
            for _ in range(10):
                page.mouse.move(700, 450)
                page.mouse.wheel(0, 100)
                page.wait_for_timeout(100 * seconds)
            if table.text_content() == before:
                raise RuntimeError(f"The {name} page did not follow its runs.")
            longest = page.evaluate("longest")
            measured = f"{longest:.0f} ms" if longest else "under 50 ms"
            what = f"{name} with {SETTINGS * SEEDS} live runs: longest main-thread task"
            found.append((what, measured, f"at most {TARGET_MS} ms", longest <= TARGET_MS))
            page.close()
    return found


@contextmanager
def _live_runs(server: Server) -> Iterator[int]:
    """Give the id of an experiment whose runs report until the block ends."""
    reconciler = next(child for child in server.supervisor().children() if "reconcile" in child.cmdline())
    env = os.environ | {"PACELINE_DATA_DIR": str(server.folder), "DJANGO_SETTINGS_MODULE": "paceline_server.settings"}
    command = [sys.executable, "-c", f"import benchmarks.dashboard_list as own; own.feed({reconciler.pid})"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    try:
        with subprocess.Popen(command, env=env, cwd=Path(__file__).parent.parent, **pipes) as feeder:
            yield int(feeder.stdout.readline())
    finally:
        reconciler.resume()


def feed(reconciler_pid: int) -> None:
    """Make running runs, print their experiment's id, and report for them until standard input closes."""
    import django

    django.setup()
    from django.db import transaction
    from django.utils import timezone

    from paceline.spec import Status, parse_spec
    from paceline.spec.events import Phase, Report
    from paceline_server.accounts.models import first_account
    from paceline_server.experiments.ingestion import ingest
    from paceline_server.experiments.models import Cluster, Experiment, Run

    sweep = {"params.learning_rate": np.geomspace(1e-5, 1e-2, SETTINGS).round(6).tolist()}
    spec = parse_spec({"algorithm": "dqn", "env": "CartPole-v1", "seeds": [*range(SEEDS)], "sweep": sweep})
    rng = np.random.default_rng(0)

    def report(count: int) -> None:
        for run in Run.objects.filter(experiment=experiment):
            batch = []
            for seq in range(run.seq + 1, run.seq + count + 1):
                values = rng.normal(500 * np.tanh(seq * run.spec["params"]["learning_rate"] ** 0.7), 10, len(NAMES))
                counts = {"iteration": seq, "env_steps": 100 * seq, "updates": seq, "seconds": seq / REPORTS_PER_SECOND}
                batch.append(Report(seq=seq, metrics=dict(zip(NAMES, values.tolist(), strict=True)), **counts))
            ingest(run, [Phase(name="training"), *batch])
        Cluster.objects.update(seen_at=timezone.now())

    with transaction.atomic():  # This holds SQLite's write lock, so the reconciler is not paused while it does.
        psutil.Process(reconciler_pid).suspend()
        experiment = Experiment.objects.create(owner=first_account(), name="live", spec=spec.document())
        for one in spec.runs():
            identity = {"name": one.name, "algorithm": one.algorithm, "subject": one.subject, "spec": one.document()}
            state = {"status": Status.RUNNING, "epoch": 1, "starts": [0], "cpus": 0, "threads": 1}
            Run.objects.create(experiment=experiment, **identity, **state)
    try:
        report(REPORTS_AT_START)
        print(experiment.pk, flush=True)
        while not select.select([sys.stdin], [], [], 1)[0]:
            report(REPORTS_PER_SECOND)
    finally:
        for run in Run.objects.filter(experiment=experiment):
            run.finish(Status.CANCELLED, "")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        print("| What | Measured | Target | Met |\n|---|---|---|---|")
        for what, measured, target, met in rows(server, browser):
            print(f"| {what} | {measured} | {target} | {'yes' if met else 'no'} |")


if __name__ == "__main__":
    main()
