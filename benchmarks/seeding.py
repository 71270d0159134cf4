"""Fills a server's database with made-up runs, far faster than training could. The server may be running."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paceline.spec.metrics import METRICS

SCORE = "episode/return_mean"
SPIKE = 2000.0
_OTHER_FAMILIES = ("eval/", "reward/", "completion/", "groups/")
NAMES = [name for name in METRICS if "*" not in name and not name.startswith(_OTHER_FAMILIES)][:30]


def seed_long_run(folder: Path, reports: int = 1_000_000) -> int:
    """Add a finished run with the 30 metrics `NAMES` in each report, and return its id."""
    return _in_a_process(folder, f"add_long_run({reports})")


def seed_many_runs(folder: Path, count: int = 10_000) -> int:
    """Add finished runs in sweeps of ten, with tags and scores but no reports, and return the last one's id."""
    return _in_a_process(folder, f"add_many_runs({count})")


def curve(name: str, reports: int) -> NDArray[np.float64]:
    """Return a noisy rise to 500, with one `SPIKE` a third of the way along."""
    values = np.random.default_rng(NAMES.index(name)).normal(500 * np.tanh(np.linspace(0, 3, reports)), 10)
    values[reports // 3] = SPIKE
    return values


def _in_a_process(folder: Path, call: str) -> int:
    # Django can be set up for only one data folder.
    env = os.environ | {"PACELINE_DATA_DIR": str(folder), "DJANGO_SETTINGS_MODULE": "paceline_server.settings"}
    script = f"import django; django.setup(); from benchmarks import made_up_runs; print(made_up_runs.{call})"
    command = [sys.executable, "-c", script]
    return int(subprocess.check_output(command, env=env, cwd=Path(__file__).parent.parent))
