"""Seconds from the start of the process to a score, with rl-zoo's settings, for Paceline and its peers."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.peer_envs import peer_python
from benchmarks.runs import spread
from paceline.spec import parse_spec

HERE = Path(__file__).parent
PPO = {
    "algorithm": "ppo",
    "env": "CartPole-v1",
    "normalize": {"observations": False, "rewards": False},
    "params": {
        "rollout_length": 32,
        "minibatch_size": 256,
        "epochs": 20,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "learning_rate": {"start": 1e-3, "end": 0, "steps": 100_000},
        "clip_range": {"start": 0.2, "end": 0, "steps": 100_000},
    },
    "stop": {"env_steps": 100_000},
}
SAC = {"algorithm": "sac", "env": "Pendulum-v1", "params": {"learning_starts": 100}, "stop": {"env_steps": 20_000}}
RACES = {"PPO CartPole, last 20 episodes ≥ 475": (PPO, 475, 20), "SAC Pendulum, last 10 ≥ -200": (SAC, -200, 10)}


def seconds(who: str, spec: dict, cold: bool = False) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "spec.json")).write_text(json.dumps(spec))
        if who == "paceline":
            command = [sys.executable, "-m", "paceline", "train", path, "--out", f"{folder}/run", "--json"]
        else:
            command = [peer_python("training"), HERE / "training_peer.py", who, "0"]
        environment = os.environ | ({"PACELINE_CACHE_DIR": folder} if cold else {})
        started = time.perf_counter()
        done = subprocess.run(command, input=json.dumps(spec), env=environment, capture_output=True, text=True)
        assert "reached\n" in done.stdout + done.stderr, f"{who} did not reach the score.\n{done.stderr}"
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scores", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    print("| Score | SB3 | SBX | Paceline, warm cache | Share of the faster | Cold cache, `compile: auto` |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (settings, score, episodes) in RACES.items():
        watch = {"id": "score_watch:ExitAtScore", "kwargs": {"score": score, "episodes": episodes}}
        watched = settings | {"code": ["score_watch.py"], "env": {"id": settings["env"], "wrappers": [watch]}}
        specs = [parse_spec(watched | {"seed": seed}, HERE).document() for seed in seeds]
        seconds("paceline", specs[0] | {"compile": True})  # Fills the cache.
        sb3, sbx, warm = (
            [seconds(who, spec | {"compile": True}) for spec in specs] for who in ("sb3", "sbx", "paceline")
        )
        cold = [seconds("paceline", spec, cold=True) for spec in specs]
        cells = [spread(times, ".1f") for times in (sb3, sbx, warm)]
        share = median(warm) / min(median(sb3), median(sbx))
        print(f"| {name} | {' | '.join(cells)} | **{share:.2f}** | {spread(cold, '.1f')} |", flush=True)


if __name__ == "__main__":
    main()
