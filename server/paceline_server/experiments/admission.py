"""Decides which waiting runs may start."""

from collections.abc import Sequence
from functools import reduce

from paceline.spec.events import Status
from paceline_server.experiments.models import Cluster, Run


def admit(active: Sequence[Run], cluster: Cluster) -> list[Run]:
    """Return the queued runs that fit now, oldest first, and record why each of the others waits."""
    free = reduce(Cluster.without, (run for run in active if run.status == Status.RUNNING), cluster)
    admitted = []
    first_in_line = None
    for run in (run for run in active if run.status == Status.QUEUED):
        if lack := cluster.shortfall(run):
            reason = f"Waiting for the cluster to grow: the run {lack.message}."  # It holds up nobody meanwhile.
        elif first_in_line:
            reason = f"Waiting behind run {first_in_line.pk}."  # Or small runs would starve a large one.
        elif lack := free.shortfall(run):
            reason, first_in_line = f"Waiting for other runs to end: this one {lack.message} free.", run
        else:
            reason = ""
            free = free.without(run)
            admitted.append(run)
        if reason != run.reason:
            run.change({"status": Status.QUEUED}, reason=reason)
    return admitted
