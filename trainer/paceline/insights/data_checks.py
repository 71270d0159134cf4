"""Faults of the data that the learner gets, and of the workers that bring it."""

import re
from collections import defaultdict

import numpy as np

from paceline.insights.course import Course
from paceline.insights.findings import Diagnosis
from paceline.insights.progress import number
from paceline.spec.defaults import PROFILES

WORKER_METRIC = re.compile(r"dispatch/(\w+)_(\d+)/(busy_seconds|waiting_seconds|rows)")
_MIDDLEWARE = "buffer.middleware"
_FAIR_DRAWS = 256
"""For each row: a batch of 256 after every env step, as SAC and TD3 were published."""


def _drift(course: Course) -> np.ndarray:
    """Return the KL divergence from the policy that made the data. GRPO with `kl_coef` reports another."""
    other = "env" not in course.spec and course.setting("params.kl_coef")
    return course.smoothed("policy/kl") * (np.nan if other else 1)


def _with_stage(course: Course, name: str, **settings: int) -> list[object]:
    return [stage for stage in course.setting(_MIDDLEWARE, []) if name not in stage] + [{name: settings}]


def stale_data(course: Course) -> Diagnosis | None:
    lag, drift = course.smoothed("policy/lag"), _drift(course)
    waited = lag - course.stage("use_time_check").get("max_use", 1)  # Each pass over a row adds to its lag too.
    if not (span := course.lasting((waited >= 100) | ((waited >= 10) & (drift >= 0.02)), stretches=4)):
        return None
    limit = int(min(lag[-1] // 4, 16))
    moved = f", and the policy has moved {number(drift[-1])} nats from the one that acted" if drift[-1] > 0 else ""
    return Diagnosis(
        code="stale_data",
        title="The learner's data is stale",
        evidence=f"It is {number(lag[-1])} updates old on average{moved}.",
        advice=f"Importance weights can correct only a small gap. Evict old rows with staleness_check, at a "
        f"max_staleness of about {limit}, or make fewer and larger updates.",
        setting=_MIDDLEWARE,
        changes={_MIDDLEWARE: _with_stage(course, "staleness_check", max_staleness=limit)},
        metrics=["policy/lag", "policy/kl"],
        severity="warning",
        since_seq=span.seq,
    )


def overused_replay(course: Course) -> Diagnosis | None:
    draws = course["buffer/samples_per_insert"]
    if "loss/q" not in course.names or not (span := course.lasting(draws > 4 * _FAIR_DRAWS, stretches=4)):
        return None
    drawn_per_round = course.setting("params.batch_size") * course.setting("params.updates_per_train")
    return Diagnosis(
        code="overused_data",
        title="Each transition is learnt from too often",
        evidence=f"The buffer has handed out {number(draws[-1])} rows for each that it took in. "
        f"Up to {_FAIR_DRAWS} is usual.",
        advice="The critic may overfit its first data, and the run is slow. Take more env steps between updates.",
        setting="params.train_every",
        changes={"params.train_every": -(-drawn_per_round // _FAIR_DRAWS)},
        metrics=["buffer/samples_per_insert"],
        severity="warning",
        since_seq=span.seq,
    )


def overused_rollouts(course: Course) -> Diagnosis | None:
    epochs, drift = course.setting("params.epochs"), _drift(course)
    passes = epochs or course.stage("use_time_check").get("max_use", 1)
    # Then a few outliers make the divergence. GRPO counts only the ratios that the clip binds.
    rarely_clipped = course.smoothed("policy/clip_fraction") < (0.2 if epochs else 0.05)
    if passes < 2 or not (span := course.lasting((drift >= 0.1) & ~rarely_clipped, stretches=4)):
        return None
    fewer = max(min(passes // 2, 4), 1)
    setting = "params.epochs" if epochs else _MIDDLEWARE
    return Diagnosis(
        code="overused_data",
        title="Each rollout is learnt from too often",
        evidence=f"Over its {passes} passes the policy strays {number(drift[-1])} nats from the one that made the "
        "data. Under 0.03 is usual.",
        advice=f"The data then says little about the new policy. Try {fewer} passes, or a lower learning rate.",
        setting=setting,
        changes={setting: fewer if epochs else _with_stage(course, "use_time_check", max_use=fewer)},
        metrics=[name for name in ("policy/kl", "policy/clip_fraction") if name in course.names],
        severity="warning",
        since_seq=span.seq,
    )


def straggler(course: Course) -> Diagnosis | None:
    ranks: dict[str, set[int]] = defaultdict(set)
    for worker in filter(None, map(WORKER_METRIC.fullmatch, course.names)):
        ranks[worker[1]].add(int(worker[2]))
    found = (_slowest(course, role, sorted(members)) for role, members in ranks.items() if len(members) > 1)
    return next(filter(None, found), None)


def _slowest(course: Course, role: str, ranks: list[int]) -> Diagnosis | None:
    busy, waiting, rows = (
        np.array([course.smoothed(f"dispatch/{role}_{rank}/{name}") for rank in ranks])
        for name in ("busy_seconds", "waiting_seconds", "rows")
    )
    # Asynchronous workers wait for nobody, so a slow one shows in how little it brings.
    asynchronous = (profile := PROFILES.get(course.setting("algorithm"))) is not None and profile.asynchronous
    cost = busy / np.where(rows > 0, rows, np.nan) if asynchronous else busy
    worst = int(np.nan_to_num(cost[:, -5:]).max(1).argmax())
    others, load = np.median(np.delete(cost, worst, 0), 0), busy[worst] / (busy + waiting)[worst]
    # A call's time is known only once it has returned.
    in_a_call = (busy[worst] == 0) & np.maximum.accumulate(busy[worst] > 0)
    span = course.lasting((cost[worst] > 2 * others) | in_a_call, stretches=5)
    if not span or span.seconds < 1 or not span.mean(load) > 0.5:
        return None
    factor = span.mean(cost[worst]) / max(span.mean(others), 1e-9)
    uneven = not asynchronous and span.mean(rows[worst]) > 1.2 * span.mean(np.delete(rows, worst, 0).mean(0))
    if uneven or "env" not in course.spec:
        setting, advice = "dispatch", "Use a dispatch mode that balances the ranks by tokens."
    else:
        setting = "num_envs" if role == "rollout" else "workers.learners"
        advice = "Look for other load on its machine."
        if role == "rollout":
            advice += " If its envs are the slow part, more envs for each worker even that out."
    effect = "It brings less data, and older." if asynchronous else "The others wait for it in every round."
    name = f"{role}_{ranks[worst]}"
    return Diagnosis(
        code="straggler",
        title=f"{'Rollout worker' if role == 'rollout' else 'Learner'} {ranks[worst]} is straggling",
        evidence=f"It takes {number(min(factor, 999))} times as long as the others for its work, and is busy "
        f"{span.mean(load):.0%} of the time.",
        advice=f"{effect} {advice}",
        setting=setting,
        changes={},
        metrics=[f"dispatch/{name}/busy_seconds", f"dispatch/{name}/rows"],
        severity="warning",
        since_seq=span.seq,
    )
