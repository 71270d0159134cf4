"""Diagnosing a run from the database, without reading the whole of a long one."""

from paceline.insights.course import RECENT_REPORTS
from paceline.insights.diagnosis import EVIDENCE, diagnose, worker_evidence
from paceline.insights.findings import Diagnosis
from paceline_server.experiments.models import Run
from paceline_server.experiments.models.chunks import joined
from paceline_server.experiments.series import read_series, read_thinned

_EARLY_POINTS = 200


def diagnose_run(run: Run) -> list[Diagnosis]:
    first_recent = run.seq + 1 - RECENT_REPORTS
    recent = read_series(run, [*EVIDENCE, *worker_evidence(run.metrics)], first_recent)
    early = read_thinned(run, EVIDENCE, _EARLY_POINTS, last=first_recent - 1) if first_recent > 1 else {}
    return diagnose(run.spec, joined([early, recent]), run.reason)
