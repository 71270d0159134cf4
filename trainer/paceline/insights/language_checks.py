"""Faults of a language model's groups and completions."""

from paceline.insights.course import Course
from paceline.insights.findings import Diagnosis
from paceline.insights.progress import progress

_FEW_TOKENS = 4
"""A limit this low asks for the first word alone, so cutting off the rest is the very aim."""


def no_signal(course: Course) -> Diagnosis | None:
    silent = course.smoothed("groups/zero_variance")
    span = course.lasting(silent >= 0.9, stretches=4)
    # A model that has learnt the task gets every completion right, and its groups are as silent.
    if not span or not (score := progress(course)).stalled:
        return None
    return Diagnosis(
        code="no_signal",
        title="The groups give no signal",
        evidence=f"In {span.mean(silent):.0%} of the groups of the last {span.reports:,} steps, every completion had "
        f"the same reward. {score}",
        advice="The model learns only from differences within a group. Read some completions, to see whether the "
        "reward can tell them apart, and whether the prompts are too hard or too easy. Then try larger groups, a "
        "higher temperature, or a reward that gives partial credit.",
        setting="params.group_size",
        changes={"params.group_size": min(2 * course.setting("params.group_size"), 1024)},
        metrics=["groups/zero_variance", "reward/mean"],
        severity="critical" if span.mean(silent) == 1 else "warning",
        since_seq=span.seq,
    )


def truncated_completions(course: Course) -> Diagnosis | None:
    cut, limit = course.smoothed("completion/truncated"), course.setting("params.max_new_tokens", 0)
    if limit <= _FEW_TOKENS or not (span := course.lasting(cut >= 0.5, stretches=4)):
        return None
    return Diagnosis(
        code="truncated_completions",
        title="Most completions are cut off",
        evidence=f"In the last {span.reports:,} steps, {span.mean(cut):.0%} of the completions reached the limit of "
        f"{limit:,} tokens without ending.",
        advice="They are scored on unfinished text. Allow more tokens, or ask in the prompt for shorter answers.",
        setting="params.max_new_tokens",
        changes={"params.max_new_tokens": 2 * limit},
        metrics=["completion/truncated", "completion/length_mean"],
        severity="warning",
        since_seq=span.seq,
    )
