"""Decides which waiting runs may start."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from django.db.models import F

from paceline.spec.events import Status
from paceline_server.experiments.models import Cluster, Run

_ROWS_PER_UPDATE = 500


def admit(active: Sequence[Run], cluster: Cluster, obstacle: str = "") -> list[Run]:
    """Return the queued runs that start now, and record why each of the others waits. An `obstacle` holds up all.

    Runs are taken by priority and then age. One that does not fit yet has its share set aside, so a later run passes it
    only with what it has no use for, and can never delay it.
    """
    unpromised = reduce(Cluster.without, (run for run in active if run.is_running), cluster)
    first_in_line = None
    admitted, reasons = [], {}
    # A held run has its reason from its sweep.
    waiting = [run for run in active if run.status == Status.QUEUED and not run.is_held]
    for run in sorted(waiting, key=lambda run: (-run.priority, run.pk)):
        if obstacle:
            reasons[run] = obstacle
            continue
        if lack := cluster.shortfall(run):
            reasons[run] = f"Waiting for the cluster to grow: the run {lack.message}."  # It holds up nobody meanwhile.
            continue
        if not (lack := unpromised.shortfall(run)):
            reasons[run] = ""
            admitted.append(run)
        elif first_in_line:
            reasons[run] = f"Waiting behind run {first_in_line.pk}."
        else:
            reasons[run], first_in_line = f"Waiting for other runs to end: this one {lack.message} free.", run
        unpromised = unpromised.without(run)
    explain(reasons)
    return admitted


def explain(reasons: dict[Run, str]) -> None:
    """Record why these runs wait. A long queue shares a few reasons, and so takes a few queries."""
    by_reason = defaultdict(list)
    for run, reason in reasons.items():
        if run.reason != reason:
            run.reason = reason
            by_reason[reason].append(run.pk)
    for reason, ids in by_reason.items():
        for start in range(0, len(ids), _ROWS_PER_UPDATE):
            rows = Run.objects.filter(pk__in=ids[start : start + _ROWS_PER_UPDATE], status=Status.QUEUED)
            rows.update(reason=reason, revision=F("revision") + 1)
