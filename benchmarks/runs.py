"""Training in a process of its own, through the command that users run."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median


def train(spec: Path, *overrides: str) -> tuple[list[dict], dict]:
    """Return a run's reports and its result."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "paceline", "train", spec, *overrides, "--out", out, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{spec.name} ended with status {done.returncode}:\n{done.stderr}")
    *reports, result = map(json.loads, done.stdout.splitlines())
    return reports, result


def pick(available: dict[str, Path], names: list[str]) -> dict[str, Path]:
    """Return the specs with these names, or all of them."""
    if unknown := set(names) - available.keys():
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(available)}.")
    return {name: available[name] for name in names} or available


def spread(values: list[float], form: str = ",.0f") -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})" if values else ""
