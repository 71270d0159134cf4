"""Decides which waiting runs may start."""

from collections.abc import Sequence

from paceline.spec.events import Status
from paceline_server.experiments.models import Cluster, Run


def admit(active: Sequence[Run], cluster: Cluster) -> list[Run]:
    """Return the queued runs that fit now, oldest first, and record why each of the others waits."""
    running = [run for run in active if run.status == Status.RUNNING]
    free = Cluster(
        cpus=cluster.cpus - sum(run.cpus for run in running), gpus=cluster.gpus - sum(run.gpus for run in running)
    )
    admitted = []
    first_in_line = None
    for run in (run for run in active if run.status == Status.QUEUED):
        if lack := cluster.shortfall(run.cpus, run.gpus):
            reason = f"Waiting for the cluster to grow: the run {lack}."  # It holds up nobody meanwhile.
        elif first_in_line:
            reason = f"Waiting behind run {first_in_line.pk}."  # Or small runs would starve a large one.
        elif lack := free.shortfall(run.cpus, run.gpus):
            reason, first_in_line = f"Waiting for other runs to end: this one {lack} free.", run
        else:
            reason = ""
            free.cpus -= run.cpus
            free.gpus -= run.gpus
            admitted.append(run)
        if reason != run.reason:
            run.change({"status": Status.QUEUED}, reason=reason)
    return admitted
