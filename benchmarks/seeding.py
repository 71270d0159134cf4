"""Fills a server's database with made-up runs, far faster than training could. The server may be running."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paceline.spec import parse_spec
from paceline.spec.metrics import METRICS

SCORE = "episode/return_mean"
SPIKE = 2000.0
_OTHER_FAMILIES = ("eval/", "reward/", "completion/", "groups/")
NAMES = [name for name in METRICS if "*" not in name and not name.startswith(_OTHER_FAMILIES)][:30]


def seed_long_run(folder: Path, reports: int = 1_000_000) -> int:
    """Add a finished run with the 30 metrics `NAMES` in each report, and return its id."""
    return _in_a_process(folder, "long", reports)


def seed_many_runs(folder: Path, count: int = 10_000) -> int:
    """Add finished runs in sweeps of ten, with tags and scores but no reports, and return the last one's id."""
    return _in_a_process(folder, "many", count)


def curve(name: str, reports: int) -> NDArray[np.float64]:
    """Return a noisy rise to 500, with one `SPIKE` a third of the way along."""
    values = np.random.default_rng(NAMES.index(name)).normal(500 * np.tanh(np.linspace(0, 3, reports)), 10)
    values[reports // 3] = SPIKE
    return values


def _in_a_process(folder: Path, kind: str, size: int) -> int:
    # Django can be set up for only one data folder.
    env = os.environ | {"PACELINE_DATA_DIR": str(folder), "DJANGO_SETTINGS_MODULE": "paceline_server.settings"}
    command = [sys.executable, "-m", __name__, kind, str(size)]
    return int(subprocess.check_output(command, env=env, cwd=Path(__file__).parent.parent))


def _finished_run(experiment: Any, **fields: Any) -> Any:
    spec, now = experiment.spec, timezone.now()
    fields = {"name": experiment.name, "status": "succeeded", "started_at": now, "ended_at": now} | fields
    identity = {"experiment": experiment, "algorithm": spec["algorithm"], "subject": spec["env"]["id"], "spec": spec}
    return Run(cpus=1, threads=1, epoch=1, starts=[0], **identity, **fields)


def _add_long_run(reports: int) -> int:
    spec = parse_spec({"algorithm": "dqn", "env": "CartPole-v1", "stop": {"env_steps": 100 * reports}})
    run = _finished_run(Experiment.objects.create(owner=first_account(), name="long run", spec=spec.document()))
    run.save()
    seq = np.arange(1, reports + 1)
    columns = {chunks.PLACES: np.rec.fromarrays([seq, seq, 100 * seq, 10 * seq, seq / 5], dtype=chunks.PLACE)}
    columns |= {name: np.rec.fromarrays([seq, curve(name, reports)], dtype=chunks.ENTRY) for name in NAMES}
    columns = {key: np.asarray(column) for key, column in columns.items()}
    for number, start in enumerate(range(0, reports, chunks.CHUNK_REPORTS)):
        chunks.write(run, number, {key: own[start : start + chunks.CHUNK_REPORTS] for key, own in columns.items()})
    run.change({}, **records.rewind(run, reports))  # Turns the last, unfilled chunk into rows, as a real run has it.
    return run.pk


def _add_many_runs(count: int) -> int:
    rng, owner = np.random.default_rng(0), first_account()
    specs = [parse_spec({"algorithm": name, "env": "CartPole-v1"}).document() for name in ("dqn", "ppo", "a2c", "sac")]
    sweeps = Experiment.objects.bulk_create(
        Experiment(owner=owner, name=f"sweep {number}", spec=specs[number % 4]) for number in range(-(-count // 10))
    )
    runs = []
    for number in range(count):
        scores = np.rec.fromarrays([np.arange(1, 49), rng.normal(5, 5, 48).cumsum()], dtype=chunks.ENTRY)
        status = rng.choice(["succeeded", "failed", "cancelled"], p=[0.9, 0.05, 0.05])
        fields = {
            "name": f"trial {rng.integers(10**6)}",
            "status": str(status),
            "point": {"params.learning_rate": 10 ** rng.uniform(-5, -2)},
            "env_steps": int(rng.integers(10**6)),
            "metrics": dict(zip(NAMES, rng.normal(size=len(NAMES)).tolist(), strict=True)),
            **(records.NO_SCORES if status == "failed" else records.with_scores(records.NO_SCORES, np.asarray(scores))),
        }
        runs.append(_finished_run(sweeps[number // 10], **fields))
    Run.objects.bulk_create(runs)
    Tag.objects.bulk_create(Tag(run=run, name=f"group-{run.pk % 20}") for run in runs)
    return runs[-1].pk


if __name__ == "__main__":
    import django

    django.setup()
    from django.db import transaction
    from django.utils import timezone

    from paceline_server.accounts.models import first_account
    from paceline_server.experiments.models import Experiment, Run, Tag, chunks, records

    with transaction.atomic():
        print({"long": _add_long_run, "many": _add_many_runs}[sys.argv[1]](int(sys.argv[2])))
