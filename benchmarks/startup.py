"""How long commands take from the shell's point of view, against a real server that holds some runs."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.seeding import seed_many_runs
from benchmarks.served import PACELINE, Server

SPEC = str(Path(__file__).parent.parent / "examples" / "ppo-cartpole.yaml")


def _seconds(command: list[str], env: dict[str, str], status: int) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    elapsed = time.perf_counter() - started
    if done.returncode != status:
        raise RuntimeError(f"{command} ended with status {done.returncode}: {done.stderr}")
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--runs", type=int, default=1000, help="how many the server holds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        run = str(seed_many_runs(server.folder, options.runs))
        env = {name: value for name, value in os.environ.items() if not name.startswith("PACELINE_")}
        env["PACELINE_DATA_DIR"] = folder
        commands = {
            "python -c pass": ([sys.executable, "-c", "pass"], 0),
            "paceline --help": ([PACELINE, "--help"], 0),
            "paceline submit --help": ([PACELINE, "submit", "--help"], 0),
            "paceline runs": ([PACELINE, "runs"], 0),
            "paceline logs ID": ([PACELINE, "logs", run], 0),
            "paceline watch ID, of a finished run": ([PACELINE, "watch", run], 0),
            "paceline pause ID, refused": ([PACELINE, "pause", run], 2),
            "paceline validate SPEC": ([PACELINE, "validate", SPEC], 0),
        }
        print(f"Seconds over {options.repeats} calls after a first one, with {options.runs:,} runs on the server.\n")
        print("| Command | Median | Slowest |\n|---|---|---|")
        for name, (command, status) in commands.items():
            times = [_seconds(command, env, status) for _ in range(options.repeats + 1)][1:]
            print(f"| `{name}` | {statistics.median(times):.3f} | {max(times):.3f} |", flush=True)


if __name__ == "__main__":
    main()
