"""How quickly a real `paceline up` starts a run, passes on its reports, and serves long lists and series."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from websockets.sync.client import connect

from benchmarks import seeding
from benchmarks.mlflow_server import mlflow_serving
from benchmarks.runs import spread
from benchmarks.served import Server, eventually
from benchmarks.watchers import delays

SPEC = {"algorithm": "dqn", "env": "CartPole-v1", "threads": 1, "stop": {"env_steps": 10**9}}
ORDERINGS = ("created_at", "name", "status", "env_steps", "last_score", "best_score")
FILTERS = ("search=trial+7", "search=nothing", "status=succeeded", "algorithm=ppo", "tag=group-3", "owner=admin")
POINTS = 1000
IDLE_SECONDS = 5  # For the server to start the next run's actor.


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


def fetching(server: Server, url: str) -> Callable[[], dict]:
    return lambda: server.api.get(url).raise_for_status().json()


def start(server: Server, options: argparse.Namespace) -> int:
    """Submit a run, and return its id once its first report has come through a socket."""
    run_id = server.submit(SPEC | ({"compile": False} if options.eager else {}))
    url = f"{server.url.replace('http', 'ws', 1)}/ws/runs/{run_id}/"
    with connect(url, additional_headers=server.headers, proxy=None) as socket:
        while (message := json.loads(socket.recv(120)))["type"] != "reports":
            assert message.get("status") != "failed", message["run"]["reason"]
    return run_id


def cancel_all(server: Server) -> None:
    def active() -> list[dict]:
        return fetching(server, "/runs/?status=queued,running")()["results"]

    for run in active():
        server.api.post(f"/runs/{run['id']}/cancel/")
    eventually(lambda: not active())


def starting(server: Server, options: argparse.Namespace) -> None:
    times = []
    for _ in range(options.repeats + 1):  # The first fills the compile cache.
        time.sleep(IDLE_SECONDS)
        times.append(milliseconds(lambda: start(server, options)))
        cancel_all(server)
    row("Submission to first report, on a warm, idle server", spread(times[1:]), "2,000")


def watching(server: Server, options: argparse.Namespace) -> None:
    everyone, browser = delays(server, start(server, options), options.watchers, options.seconds)
    cancel_all(server)
    for whom, own in ((f"each of {options.watchers} watchers", everyone), ("the one in Chromium", browser)):
        middle, high = 1000 * np.percentile(own, [50, 95])
        row(f"Report to {whom}: p95 of {len(own):,}", f"{high:.0f} (median {middle:.0f})", "150")


def listing(server: Server, options: argparse.Namespace) -> None:
    seeding.seed_many_runs(server.folder, options.runs)
    orderings = [f"ordering={sign}{name}" for name in ORDERINGS for sign in ("-", "")]
    for chosen in ("", *FILTERS, "experiment=7", "ids=7,77,777"):
        times = {}
        for ordering in orderings:
            first = f"/runs/?{chosen}&{ordering}"
            for page, url in (("first", first), ("second", fetching(server, first)()["next"])):
                if url:
                    times[ordering, page] = [milliseconds(fetching(server, url)) for _ in range(options.repeats)]
        (ordering, page), slowest = max(times.items(), key=lambda item: median(item[1]))
        what = f"A page among {options.runs:,} runs{f' with `{chosen}`' if chosen else ''}"
        row(f"{what}, in the slowest order (`{ordering}`, {page} page)", spread(slowest), "100")


def thinning(server: Server, options: argparse.Namespace) -> None:
    url = f"/runs/{seeding.seed_long_run(server.folder, options.reports)}/metrics/?points={POINTS}"

    def ours() -> list[float]:
        return fetching(server, f"{url}&keys={seeding.SCORE}")()["series"][seeding.SCORE]["values"]

    with mlflow_serving(seeding.curve(seeding.SCORE, options.reports).tolist(), POINTS) as theirs:
        kept = ["kept" if seeding.SPIKE in fetch() else "lost" for fetch in (ours, theirs)]
        own, other = zip(*((milliseconds(ours), milliseconds(theirs)) for _ in range(options.repeats)), strict=True)
    row(f"{options.reports:,} points thinned to {POINTS:,} (spike {kept[0]})", spread(own), "200")
    ratio = f"{median(other) / median(own):.0f}x ours"
    row(f"The same from MLflow's server (spike {kept[1]})", f"{spread(other)}: {ratio}", "")
    zoom = f"&from_seq={options.reports // 2}&to_seq={options.reports // 2 + options.reports // 20}"
    for what, query in (("", ""), (", zoomed in on a twentieth", zoom)):
        times = [milliseconds(fetching(server, url + query)) for _ in range(options.repeats)]
        row(f"All {len(seeding.NAMES)} metrics of that run{what}", spread(times), "")


PARTS = {part.__name__: part for part in (starting, watching, listing, thinning)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks server", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--eager", action="store_true", help="train without compiling")
    parser.add_argument("--watchers", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=15, help="how long they watch")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--reports", type=int, default=1_000_000)
    options = parser.parse_args()
    print("| Measure | Milliseconds: median (range) | Target |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for name in options.only:
            PARTS[name](server, options)


if __name__ == "__main__":
    main()
