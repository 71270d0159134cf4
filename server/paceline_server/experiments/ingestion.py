"""Stores what a run's actor reported."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db import transaction

from paceline.spec import events
from paceline.spec.events import Status
from paceline_server.experiments.models import BufferSnapshot, Report, Run, Samples
from paceline_server.experiments.series import is_of_one_worker


@transaction.atomic
def ingest(run: Run, batch: Sequence[events.Event]) -> bool:
    """Store the events that follow `run.events_stored` in `run.epoch`, all or none.

    Return False if the database has moved on since `run` was read: the batch is then a repeat or from an old attempt.
    """
    fields: dict[str, Any] = {"events_stored": run.events_stored + len(batch)}
    reports, samples, notices, buffer, result = [], [], [], None, None
    totals = Counter(run.worker_totals)
    for event in batch:
        match event:
            case events.Phase():
                fields["phase"] = event.name
            case events.Notice():
                notices.append(event.message)
            case events.Report():
                reports.append(Report(run=run, **event.model_dump()))
                totals.update({key: value or 0 for key, value in event.metrics.items() if is_of_one_worker(key)})
                fields |= reports[-1].progress() | {"worker_totals": totals}
            case events.Samples() if event.groups:
                samples.append(Samples(run=run, **event.model_dump()))
            case events.BufferStats():
                buffer = event
            case events.Checkpoint():
                fields["checkpoint"] = event.model_dump() | {"worker_totals": dict(totals)}
                if event.seq > run.checkpoint.get("seq", 0):
                    fields["losses"] = 0
            case events.Result():
                result = event
                notices += event.notices
                # A trainer that failed early knows less than the reports did.
                fields |= event.model_dump(exclude={"status", "reason", "notices"}, exclude_defaults=True)
    if notices:
        fields["notices"] = run.notices_with(*notices)
    if not run.change({"status": Status.RUNNING, "events_stored": run.events_stored}, **fields):
        return False

    Report.objects.bulk_create(reports)
    Samples.objects.bulk_create(samples)
    if buffer:
        period = int(run.train_seconds // BufferSnapshot.PERIOD_SECONDS)
        BufferSnapshot(run=run, period=period, seq=buffer.seq, stats=buffer.model_dump(mode="json")).save()
    if result and result.status == Status.PAUSED:
        run.suspend()
    elif result:
        # An exception's text may hold what is not Unicode, such as an undecodable file name.
        run.finish(result.status, result.reason.encode(errors="backslashreplace").decode())
    return True
