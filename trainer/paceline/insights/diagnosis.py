"""What seems to be wrong with a run, as of its newest report."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from paceline.insights import data_checks, language_checks, learning_checks
from paceline.insights.course import Course, Series
from paceline.insights.findings import Diagnosis
from paceline.spec.documents import with_values
from paceline.spec.forks import fork_problems

_CHECKS = (
    learning_checks.diverging_q,
    learning_checks.entropy_collapse,
    learning_checks.useless_critic,
    data_checks.stale_data,
    data_checks.overused_replay,
    data_checks.overused_rollouts,
    data_checks.straggler,
    language_checks.no_signal,
    language_checks.truncated_completions,
)
EVIDENCE = (
    *("episode/return_mean", "episode/length_mean", "reward/mean", "groups/zero_variance", "completion/truncated"),
    *("policy/entropy", "policy/std", "policy/temperature", "policy/kl", "policy/lag", "policy/clip_fraction"),
    *("value/mean", "value/explained_variance", "loss/policy", "loss/value", "loss/q", "optimizer/grad_norm"),
    "buffer/samples_per_insert",
)
"""The metrics that `diagnose` reads, besides those of single workers."""


def worker_evidence(metrics: Iterable[str]) -> list[str]:
    """Return those of single workers' metrics that `diagnose` reads. It needs only their recent values."""
    return list(filter(data_checks.WORKER_METRIC.fullmatch, metrics))


def diagnose(spec: Mapping[str, Any], series: Series, reason: str = "") -> list[Diagnosis]:
    """Return what holds now, the gravest first. `spec` is the resolved one, and `reason` says why the run failed."""
    course = Course(spec, {name: series[name] for name in (*EVIDENCE, *worker_evidence(series)) if name in series})
    with np.errstate(all="ignore"):  # A broken run's figures may well overflow.
        found = [learning_checks.diverged(course, reason), *(check(course) for check in _CHECKS)]
    diagnoses = sorted(filter(None, found), key=lambda diagnosis: diagnosis.severity != "critical")
    for one in diagnoses:
        one.forkable = bool(one.changes) and not fork_problems(spec, with_values(spec, one.changes))
    return diagnoses


def diagnosed_ever(spec: Mapping[str, Any], series: Series) -> dict[str, int]:
    """Return each code that held after any of the reports, with the first such report."""
    first: dict[str, int] = {}
    for seq in sorted({seq for records in series.values() for seq in records["seq"].tolist()}):
        for diagnosis in diagnose(spec, {name: records[records["seq"] <= seq] for name, records in series.items()}):
            first.setdefault(diagnosis.code, seq)
    return first
