"""What surrounds training: start-up, compiling, evaluating, checkpoints of 1M rows, and whether long runs grow."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

import paceline
from benchmarks.runs import steady_rate

HERE = Path(__file__).parent
WORKLOADS = HERE / "workloads"


class Seen(NamedTuple):
    """A report, with the seconds since the process started and the MB that it then held."""

    report: dict
    seconds: float
    megabytes: float


def watch(spec: Path, *overrides: str, cache: str = "") -> list[Seen]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "paceline", "train", spec, *overrides, "--out", out, "--json"]
        environment, started = os.environ | ({"PACELINE_CACHE_DIR": cache} if cache else {}), time.perf_counter()
        with psutil.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            reports = (report for report in map(json.loads, process.stdout) if "seq" in report)
            seen = [Seen(report, time.perf_counter() - started, process.memory_info().rss / 1e6) for report in reports]
    assert process.returncode == 0, f"{spec.name} {overrides} failed"
    return seen


def starts() -> None:
    print("| Seconds to the first report | Eager | Traced, cold cache | Traced, warm cache |\n|---|--:|--:|--:|")
    for name in ("ppo-cartpole", "sac-pendulum"):
        with tempfile.TemporaryDirectory() as cache:
            runs = [
                watch(WORKLOADS / f"{name}.yaml", "stop.iterations=1", f"compile={traced}", cache=cache)
                for traced in (False, True, True)
            ]
        print(f"| {name} | {' | '.join(f'{run[0].seconds:.1f}' for run in runs)} |", flush=True)


def evaluation() -> None:
    with tempfile.TemporaryDirectory() as out:
        paceline.train(HERE.parent / "examples/ppo-cartpole.yaml", out)
        policy, started = paceline.load_policy(out), time.perf_counter()
        steps = sum(paceline.evaluate(policy, episodes=100).lengths)
    print(f"\nEvaluating PPO on CartPole: {steps / (time.perf_counter() - started):,.0f} steps/s\n", flush=True)


def checkpoints() -> None:
    """Random actions fill the buffer, so a pause is the checkpoint's and not an update's."""
    print("| Buffer | Rows at the checkpoint | GB | Longest wait for a report, s | Median |\n|---|--:|--:|--:|--:|")
    filling = "buffer.size=1e6", "params.learning_starts=1e9", "params.train_every=64", "compile=false"
    for name, workload, *env in (
        ("HalfCheetah", "sac-pendulum", "env=HalfCheetah-v5"),
        ("84x84 frames", "dqn-cartpole", "env={id: Noise-v0, frame_stack: 4}", f"code={HERE / 'case_envs.py'}"),
    ):
        spec = WORKLOADS / f"{workload}.yaml"
        full = 22 * watch(spec, *env, *filling, "stop.env_steps=5e4")[-1].report["seconds"]  # With a tenth to spare.
        timing = f"checkpoint.every_seconds={full}", f"stop={{env_steps: 1e9, seconds: {full + 12}}}"
        seen = watch(spec, *env, *filling, *timing)
        waits = sorted(b.seconds - a.seconds for a, b in itertools.pairwise(seen))
        then = next(one.report["metrics"] for one in seen if one.report["metrics"]["time/checkpoint_share"])
        cells = f"{then['buffer/size']:,.0f}", f"{then['buffer/bytes'] / 1e9:.2f}", f"{waits[-1]:.2f}"
        print(f"| {name} | {' | '.join(cells)} | {waits[len(waits) // 2]:.2f} |", flush=True)


def long_runs() -> None:
    print("\n| Run | Steps | MB at a tenth, and at the end | Steps/s in the first tenth, and the last |")
    print("|---|--:|--:|--:|")
    for name, steps in (("ppo-cartpole", 3_000_000), ("dqn-cartpole", 1_000_000)):
        seen = watch(WORKLOADS / f"{name}.yaml", f"stop.env_steps={steps}", "checkpoint.every_seconds=2")
        first, last = seen[: len(seen) // 10], seen[-len(seen) // 10 : -1]
        rates = ", ".join(f"{steady_rate([one.report for one in part]):,.0f}" for part in (first, last))
        print(f"| {name} | {steps:,} | {first[-1].megabytes:.0f}, {last[-1].megabytes:.0f} | {rates} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (starts, evaluation, checkpoints, long_runs)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks overheads", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    for name in parser.parse_args().only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
