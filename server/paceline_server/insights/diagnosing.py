"""Diagnosing a run from the database, at a cost that does not grow with its length."""

from paceline.insights.findings import Diagnosis
from paceline_server.experiments.models import Run


def diagnose_run(run: Run) -> list[Diagnosis]:
    return []
