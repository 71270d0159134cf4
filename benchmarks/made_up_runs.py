"""The side of `seeding` that needs Django."""

from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from benchmarks.seeding import NAMES, curve
from paceline.spec import parse_spec
from paceline_server.accounts.models import first_account
from paceline_server.experiments.models import Experiment, Run, Tag, chunks, records


def _finished_run(experiment: Experiment, **fields: Any) -> Run:
    spec, now = experiment.spec, timezone.now()
    fields = {"name": experiment.name, "status": "succeeded", "started_at": now, "ended_at": now} | fields
    identity = {"experiment": experiment, "algorithm": spec["algorithm"], "subject": spec["env"]["id"], "spec": spec}
    return Run(cpus=1, threads=1, epoch=1, starts=[0], **identity, **fields)


@transaction.atomic
def add_long_run(reports: int) -> int:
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


@transaction.atomic
def add_many_runs(count: int) -> int:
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
