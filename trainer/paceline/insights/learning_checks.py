"""Faults of the policy and the critic."""

import numpy as np

from paceline.insights.course import Course
from paceline.insights.findings import Diagnosis
from paceline.insights.progress import number, progress

_LEARNING_RATE = "params.learning_rate"
_LONGEST_HORIZON = 1000


def diverged(course: Course, reason: str) -> Diagnosis | None:
    if not reason.startswith("Training diverged"):
        return None
    return Diagnosis(
        code="diverged",
        title="Training diverged",
        evidence=reason.partition(". ")[0].removeprefix("Training diverged: ") + ".",
        advice="Start again with a lower learning rate. If rewards or observations are large, scale them down too.",
        setting=_LEARNING_RATE,
        changes={_LEARNING_RATE: course.scaled(_LEARNING_RATE, 0.1)},
        metrics=[name for name in course.names if name.startswith("loss/") or name == "optimizer/grad_norm"],
        severity="critical",
        since_seq=course.seq,
    )


def diverging_q(course: Course) -> Diagnosis | None:
    if "loss/q" not in course.names:
        return None
    values, bound = course["value/mean"], _value_bound(course)
    if not (span := course.lasting(np.abs(values) > 5 * bound, stretches=3)):
        return None
    gamma, copied_every = course.setting("params.gamma"), course.setting("params.target_update_every")
    if gamma == 1:
        change, advice = ("params.gamma", 0.99), "With no discount nothing holds them down: lower gamma."
    elif copied_every and copied_every < 200:
        change, advice = ("params.target_update_every", 500), "Copy the target network less often."
    elif course.setting("params.tau", 0) > 0.02:
        change, advice = ("params.tau", 0.005), "Let the target networks follow more slowly."
    else:
        change, advice = (_LEARNING_RATE, course.scaled(_LEARNING_RATE, 0.3)), "Lower the learning rate."
    return Diagnosis(
        code="diverging_q",
        title="The Q values are diverging",
        evidence=f"The mean Q value is {number(values[-1])}, but the rewards so far justify about {number(bound)} at "
        f"most. It has been over five times that since step {span.env_steps:,}.",
        advice=f"The critic is feeding on its own overestimates. {advice} Double Q-learning and twin critics help too.",
        setting=change[0],
        changes=dict([change]),
        metrics=["value/mean", "loss/q", "episode/return_mean"],
        severity="critical",
        since_seq=span.seq,
    )


def _value_bound(course: Course) -> float:
    """Return how large a true value could be, generously: a whole return, or the best rate of reward kept up."""
    horizon = 1 / max(1 - course.setting("params.gamma"), 1 / _LONGEST_HORIZON)
    returns = np.abs(course["episode/return_mean"])
    if np.isnan(rates := returns / course["episode/length_mean"]).all():
        return np.inf
    rate = np.nanmax(rates)
    if course.setting("normalize.rewards") or course.setting("env.clip_rewards"):
        rate = max(rate, 1)  # The critic sees rewards of about this size, whatever the env's are.
    bonus = np.nan_to_num(np.abs(course["policy/temperature"] * course["policy/entropy"])).max()
    # An untrained network's outputs are about 1, even if no reward has been found.
    return max(np.nanmax(returns), (rate + bonus) * horizon, 1)


def entropy_collapse(course: Course) -> Diagnosis | None:
    # The entropy of continuous actions has no floor, and is often negative in a healthy run.
    continuous = "policy/std" in course.names
    metric, noun = ("policy/std", "The actions' deviation") if continuous else ("policy/entropy", "Entropy")
    level, peak = course[metric], course.values(metric).max(initial=0)
    if continuous:
        floor = min(0.1 * np.exp(course.setting("params.initial_log_std", 0)), 0.03)
    else:  # An agent starts with even chances, and a language model may be fairly sure from the first.
        floor = 0.05 if "env" in course.spec else min(0.1 * peak, 0.05)
    if not (span := course.lasting((level >= 0) & (level < floor), stretches=4)):
        return None
    if not (score := progress(course)).stalled:
        return None
    if "env" not in course.spec:
        change = _LEARNING_RATE, course.scaled(_LEARNING_RATE, 0.3)
        advice = "Lower the learning rate, or hold the model near its start with params.kl_coef."
    elif course.setting("params.learn_temperature") is False:
        change, advice = ("params.learn_temperature", True), "Let the temperature be learnt, or set a higher one."
    elif course.setting("params.entropy_coef") is None or course.highest(_LEARNING_RATE) > 0.005:
        change = _LEARNING_RATE, course.scaled(_LEARNING_RATE, 0.1)
        advice = "Lower the learning rate, so that the policy does not commit to its first guess."
    else:
        change = "params.entropy_coef", max(float(f"{3 * course.highest('params.entropy_coef'):.2g}"), 0.01)
        advice = "Raise the entropy bonus, or lower the learning rate."
    fall = f", down from {number(peak)}" if peak > floor else ""
    return Diagnosis(
        code="entropy_collapse",
        title="The policy has stopped exploring",
        evidence=f"{noun} has averaged {number(span.mean(level))} since step {span.env_steps:,}{fall}. {score}",
        advice=f"It always acts alike, so it cannot find anything better. {advice} Go back to before the fall.",
        setting=change[0],
        changes=dict([change]),
        metrics=[metric, score.metric],
        severity="critical",
        since_seq=span.seq,
    )


def useless_critic(course: Course) -> Diagnosis | None:
    explained = course.smoothed("value/explained_variance")
    # Once a task is solved the targets hardly vary. The critic then explains nothing, and is still right.
    wrong = course.smoothed("loss/value") > 0.005 * course.smoothed("value/mean") ** 2
    span = course.lasting((explained < 0.1) & wrong, stretches=16)
    if not span or span.updates < 100:
        return None
    if np.nanmax(explained) > 0.3 and not progress(course).stalled:
        return None
    change: tuple[str, object]
    if course.setting("params.value_coef") < 0.1:
        change, advice = ("params.value_coef", 0.5), "Give its loss more weight."
    elif not course.setting("normalize.rewards"):
        change, advice = ("normalize.rewards", True), "Normalise the rewards, so that its targets are within reach."
    elif not course.setting("normalize.observations"):
        change, advice = ("normalize.observations", True), "Normalise the observations."
    else:
        change = "params.gamma", round(max(3 * course.setting("params.gamma") - 2, 0.5), 4)
        advice = "Shorten the horizon. If the observations hide what the rewards depend on, try network.memory."
    return Diagnosis(
        code="useless_critic",
        title="The critic explains nothing",
        evidence=f"Its explained variance has averaged {span.mean(course['value/explained_variance']):.2f} over the "
        f"last {span.updates:,} updates. At 0 it does no better than a constant, and 1 is perfect.",
        advice=f"Without a critic the advantages are mostly noise, and learning is slow. {advice}",
        setting=change[0],
        changes=dict([change]),
        metrics=["value/explained_variance", "loss/value"],
        severity="warning",
        since_seq=span.seq,
    )
