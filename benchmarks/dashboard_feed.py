"""Adds reports to a seeded run at a steady pace, as if it were training. It runs in a process of its own."""

import sys
import time

import django
import numpy as np
from django.db import transaction

from benchmarks.seeding import NAMES

BATCH = 100


def feed(run_id: int, reports: int, per_second: int) -> None:
    from paceline_server.experiments.models import Report, Run, chunks

    rng, began = np.random.default_rng(), time.monotonic()
    for done in range(0, reports, BATCH):
        time.sleep(max(0, began + done / per_second - time.monotonic()))
        run = Run.objects.get(pk=run_id)
        before = run.seq
        added = [
            Report(run=run, seq=seq, iteration=seq, env_steps=100 * seq, updates=10 * seq, seconds=seq / 5)
            for seq in range(before + 1, before + BATCH + 1)
        ]
        for report in added:
            report.metrics = dict(zip(NAMES, rng.normal(500, 10, len(NAMES)).tolist(), strict=True))
        with transaction.atomic():
            run.change({}, **added[-1].progress())
            Report.objects.bulk_create(added)
            chunks.pack(run, after=before)


if __name__ == "__main__":
    django.setup()
    feed(*map(int, sys.argv[1:]))
