"""Kill the server's processes at random while it trains, and compare each run with an undisturbed one."""

import argparse
import contextlib
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil

from benchmarks.served import Json, Server, eventually

SPEC = {
    "algorithm": "dqn",
    "env": "CartPole-v1",
    "compile": False,
    "threads": 1,
    "buffer": {"size": 5000},
    "evaluation": {"every_steps": 3000, "episodes": 1},
    "checkpoint": {"every_seconds": 0.3},
}
# A word of each one's command line. "ray" is the process that `paceline up` starts, and the next two are Ray's own.
VICTIMS = {
    "web": "uvicorn",
    "worker": "celery",
    "reconciler": "reconcile",
    "trainer": "ray::TrainerProcess",
    "ray": "paceline.dispatch.head",
    "gcs_server": "gcs_server",
    "raylet": "raylet",
    "all": None,
}


@dataclass
class Outcome:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By victim: from each kill until the API shows the run further on than it was."""
    expected: Json = field(default_factory=dict)
    disturbed: list[Json] = field(default_factory=list)
    attempts: int = 0
    orphans: list[str] = field(default_factory=list)


def _words(process: psutil.Process) -> list[str]:
    with contextlib.suppress(psutil.Error):
        return [Path(word).name.removesuffix(".poll").strip() for word in process.cmdline()]
    return []


class _Ordeal:
    """A server that is started again on its folder whenever it has been killed whole."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self.server = stack.enter_context(Server(folder))
        self.seen: set[psutil.Process] = set()

    def get(self, path: str) -> Json:
        def attempt() -> Json | None:
            with contextlib.suppress(httpx.TransportError):  # The web process is starting again.
                return self.server.api.get(path).raise_for_status().json()
            return None

        return eventually(attempt)

    def run_once(self, run_id: int, beyond: float) -> Json:
        """Return the run once it has ended, or has taken more steps than `beyond`."""

        def probe() -> Json | None:
            run = self.get(f"/runs/{run_id}/")
            return run if run["ended_at"] or run["env_steps"] > beyond else None

        return eventually(probe, 600)

    def checkpointed(self, run_id: int, beyond: int) -> bool:
        saved = self.get(f"/runs/{run_id}/checkpoints/")["results"]
        # Two, because the newest may not be in the database yet.
        return sum(one["env_steps"] > beyond for one in saved) > 1 or bool(self.get(f"/runs/{run_id}/")["ended_at"])

    def kill(self, victim: str) -> None:
        supervisor = self.server.supervisor()

        def targets() -> list[psutil.Process]:
            self.seen.update(processes := supervisor.children(recursive=True))
            if victim == "all":
                return [supervisor, *processes]
            # Ray's programs are named among one another's arguments too.
            place = slice(1) if victim in ("gcs_server", "raylet") else slice(5)
            return [process for process in processes if VICTIMS[victim] in _words(process)[place]]

        for process in eventually(targets):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        if victim == "all":
            self._stack.close()
            self.server = self._stack.enter_context(Server(self._folder))

    def record(self, run_id: int) -> Json:
        """Return all that should be the same however the run was disturbed."""
        run, reports = self.run_once(run_id, float("inf")), []
        while page := self.get(f"/runs/{run_id}/reports/?after={reports[-1]['seq'] if reports else 0}")["results"]:
            reports += page
        for report in reports:
            del report["seconds"]
            report["metrics"] = {name: x for name, x in report["metrics"].items() if not name.startswith("time/")}
        verdict = {name: run[name] for name in ("status", "reason", "weights_sha256", "reproducible")}
        return verdict | {"reports": reports}


def disturb(folder: Path, victims: Iterable[str], env_steps: int, rng: random.Random) -> Outcome:
    """Kill each victim with SIGKILL while a run trains. When a run ends, the same spec is submitted again."""
    outcome, spec = Outcome(), SPEC | {"stop": {"env_steps": env_steps}}
    with contextlib.ExitStack() as stack:
        ordeal = _Ordeal(folder, stack)
        outcome.expected = ordeal.record(ordeal.server.submit(spec))
        runs = [ordeal.server.submit(spec)]
        for victim in victims:
            time.sleep(rng.uniform(0, 0.5))
            while (run := ordeal.run_once(runs[-1], 0))["ended_at"]:
                runs.append(ordeal.server.submit(spec))
            began = time.monotonic()
            ordeal.kill(victim)
            # Only now is all that the victim did before its death in the database.
            steps = max(run["env_steps"], ordeal.get(f"/runs/{runs[-1]}/")["env_steps"])
            ordeal.run_once(runs[-1], steps)
            outcome.seconds[victim].append(time.monotonic() - began)
            # A run that is lost again and again before it can save anything fails, as it should.
            eventually(lambda steps=steps: ordeal.checkpointed(runs[-1], steps))
        outcome.disturbed = [ordeal.record(run_id) for run_id in runs]
        outcome.attempts = sum(ordeal.get(f"/runs/{run_id}/")["epoch"] for run_id in runs)
        ordeal.seen.update(ordeal.server.supervisor().children(recursive=True))

    def orphans() -> list[str]:
        return [" ".join(words) for process in ordeal.seen if process.is_running() and (words := _words(process))]

    with contextlib.suppress(TimeoutError):
        eventually(lambda: not orphans(), 10)
    outcome.orphans = orphans()
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--env-steps", type=int, default=40_000, help="of each run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        outcome = disturb(Path(folder), rng.choices(list(VICTIMS), k=options.kills), options.env_steps, rng)

    print("| Killed | Times | Median seconds until the run is further on | Longest |\n|---|---|---|---|")
    for victim in filter(outcome.seconds.__contains__, VICTIMS):
        seconds = outcome.seconds[victim]
        print(f"| {victim} | {len(seconds)} | {statistics.median(seconds):.1f} | {max(seconds):.1f} |")
    runs, same = len(outcome.disturbed), outcome.disturbed.count(outcome.expected)
    print(
        f"\n{options.kills} kills fell on {runs} runs, which took {outcome.attempts} attempts. {same} of them ended "
        f"with the weights and the {len(outcome.expected['reports'])} reports of an undisturbed run, timings aside. "
        f"{len(outcome.orphans)} processes outlived the server."
    )
    if same < runs or outcome.orphans or outcome.expected["status"] != "succeeded":
        raise SystemExit(1)


if __name__ == "__main__":
    main()
