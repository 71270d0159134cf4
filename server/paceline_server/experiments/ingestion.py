"""Stores what a run's actor reported."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import transaction
from pydantic import BaseModel

from paceline.spec import events
from paceline.spec.events import Status
from paceline_server.experiments.models import BufferSnapshot, Report, Run, Samples, chunks
from paceline_server.experiments.models.records import NO_SCORES, with_scores
from paceline_server.json_bodies import encode
from paceline_server.text import storable


@transaction.atomic
def ingest(run: Run, batch: Sequence[events.Event]) -> bool:
    """Store the events that follow `run.events_stored` in `run.epoch`, all or none.

    Return False if the database has moved on since `run` was read: the batch is then a repeat or from an old attempt.
    """
    fields: dict[str, Any] = {"events_stored": run.events_stored + len(batch)}
    reports, samples, notices, buffers, result = [], [], [], [], None
    seq_before, totals = run.seq, Counter(run.worker_totals)
    for event in batch:
        match event:
            case events.Phase():
                fields["phase"] = event.name
            case events.Notice():
                notices.append(event.message)
            case events.Report():
                reports.append(report := Report(run=run, **storable(event.model_dump())))
                totals.update({key: x or 0 for key, x in report.metrics.items() if chunks.is_of_one_worker(key)})
                fields |= report.progress() | {"worker_totals": totals}
            case events.Samples() if event.groups:
                samples.append(Samples(run=run, **_as_json(event)))
            case events.BufferStats():
                env_steps = fields.get("env_steps", run.env_steps)
                buffers.append(BufferSnapshot(run=run, seq=event.seq, env_steps=env_steps, stats=_as_json(event)))
            case events.Checkpoint():
                fields["checkpoint"] = event.model_dump()
                if event.seq > run.checkpoint.get("seq", 0):
                    fields["losses"] = 0
            case events.Result():
                result = event
                notices += event.notices
                # A trainer that failed early knows less than the reports did.
                fields |= storable(event.model_dump(exclude={"status", "reason", "notices"}, exclude_defaults=True))
    if notices:
        fields["notices"] = run.notices_with(*storable(notices))
    if reports:
        fields |= _scores(run, reports)
    if not run.change({"status": Status.RUNNING, "events_stored": run.events_stored}, **fields):
        return False

    Report.objects.bulk_create(reports)
    chunks.pack(run, after=seq_before)
    Samples.objects.bulk_create(samples)
    if buffers:
        BufferSnapshot.add(run, buffers)
    if result and result.status == Status.PAUSED:
        run.suspend()
    elif result:
        run.finish(result.status, storable(result.reason))
    return True


def _as_json(event: BaseModel) -> dict[str, Any]:
    """A model may generate any character, and an observation may be NaN. No database's JSON takes them all."""
    return json.loads(encode(storable(event.model_dump())))


def _scores(run: Run, reports: list[Report]) -> dict[str, Any]:
    scores = [(report.seq, report.metrics.get(run.score_metric)) for report in reports]
    entries = np.array([(seq, score) for seq, score in scores if score is not None], chunks.ENTRY)
    return with_scores({name: getattr(run, name) for name in NO_SCORES}, entries)
