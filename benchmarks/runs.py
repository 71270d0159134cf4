"""Training in a process of its own: Paceline through the command that users run, or a peer."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.peer_envs import peer_python


def train(spec: Path, *overrides: str) -> tuple[list[dict], dict]:
    """Return a run's reports and its result."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "paceline", "train", spec, *overrides, "--out", out, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{spec.name} ended with status {done.returncode}:\n{done.stderr}")
    *reports, result = map(json.loads, done.stdout.splitlines())
    return reports, result


def steady_rate(reports: list[dict]) -> float:
    """Return the steps per second from the first update on, since the random steps before it cost next to nothing."""
    first, last = next(report for report in reports if report["updates"]), reports[-1]
    return (last["env_steps"] - first["env_steps"]) / (last["seconds"] - first["seconds"])


def peer_rate(peer: str, spec: dict, seconds: float) -> float:
    """Return the steps per second of sb3 (with sb3-contrib), sbx or rllib on a resolved spec."""
    name = "rllib" if peer == "rllib" else "training"
    command = [peer_python(name), Path(__file__).with_name(f"{name}_peer.py"), peer, str(seconds)]
    done = subprocess.run(command, input=json.dumps(spec), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{peer} ended with status {done.returncode}:\n{done.stderr}")
    return float(re.findall(r"^[\d.]+$", done.stdout, re.MULTILINE)[-1])


def pick(available: dict[str, Path], names: list[str]) -> dict[str, Path]:
    """Return the specs with these names, or all of them."""
    if unknown := set(names) - available.keys():
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(available)}.")
    return {name: available[name] for name in names} or available


def spread(values: list[float], form: str = ",.0f") -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})" if values else ""
