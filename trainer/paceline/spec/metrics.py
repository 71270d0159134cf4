"""What each metric means."""

from fnmatch import fnmatchcase

METRICS = {
    "episode/return_mean": "Mean return of the last 20 training episodes, with exploration, in the env's own rewards.",
    "episode/length_mean": "Mean length in steps of the last 20 training episodes.",
    "episode/count": "Training episodes finished so far.",
    "eval/return_mean": "Mean return of the greedy policy on separate envs. Only in the report after an evaluation.",
    "eval/return_std": "Standard deviation of the returns of those evaluation episodes.",
    "eval/length_mean": "Mean length in steps of those evaluation episodes.",
    "eval/reward_mean": "Mean reward of greedy completions of held-out prompts. Only after an evaluation.",
    "eval/reward_*": "One reward's own mean score in that evaluation.",
    "eval/completion_*": "The mean length of that evaluation's completions, or the share that was cut off.",
    "reward/mean": "Mean over the step's completions of the weighted sum of the rewards.",
    "reward/*": "One reward's own mean score, before its weight.",
    "completion/length_mean": "Mean tokens in a completion.",
    "completion/truncated": "Share of completions that max_new_tokens cut off.",
    "groups/zero_variance": "Share of groups whose rewards were all equal, and so taught nothing.",
    "loss/kl": "The penalty for leaving the starting model: kl_coef times the KL divergence.",
    "loss/policy": "What the actor minimises. Its level says little; it should not grow without bound.",
    "loss/value": "Squared error of the critic's state values against their targets.",
    "loss/q": "Error of the Q values against their bootstrapped targets.",
    "policy/entropy": "How random the policy is, in nats for each action or token. Near its floor, exploring is over.",
    "policy/std": "For continuous actions, the deviation of a Gaussian with that entropy.",
    "policy/kl_coef": "The weight that PPO's KL penalty now has. With kl_target it is tuned as the run goes.",
    "policy/kl": "Estimated KL divergence from the policy that made the data or, with kl_coef, the starting model.",
    "policy/clip_fraction": "Share of steps whose probability ratio lay outside the clip range.",
    "policy/ratio_mean": "Mean ratio of an action's probability now to its probability when it was taken.",
    "policy/lag": "Updates made between the policy that collected the data and the one that learns from it.",
    "policy/temperature": "SAC's weight on entropy.",
    "policy/exploration": "The scheduled chance of a random action, or the scale of the noise on actions.",
    "value/mean": "Mean predicted value. It should settle near the discounted return.",
    "value/explained_variance": "Share of the targets' variance that the critic explains: 1 is perfect, 0 no use.",
    "value/td_error": "Mean absolute difference between Q values and their targets.",
    "optimizer/grad_norm": "Norm of the gradient before clipping; the critic's, where the actor learns apart from it.",
    "optimizer/learning_rate": "The learning rate at this point of its schedule.",
    "buffer/size": "Rows in the buffer.",
    "buffer/fill": "Share of the buffer's capacity in use.",
    "buffer/bytes": "Memory that the buffer's rows take.",
    "buffer/samples_per_insert": "Rows drawn for each row pushed.",
    "buffer/evicted": "Rows removed so far, for any cause.",
    "time/steps_per_second": "Env steps, or generated tokens, per second of training since the last report.",
    "time/updates_per_second": "Updates per second of training since the last report.",
    "time/collect_share": "Share of the time since the last report spent acting, generating or waiting for workers.",
    "time/learn_share": "Share of that time spent on updates and the buffer: all that the other three shares leave.",
    "time/evaluate_share": "Share of that time spent evaluating. It shows in the report after the score's.",
    "time/checkpoint_share": "Share of that time spent writing checkpoints.",
    "dispatch/workers_replaced": "Rollout workers that died and were replaced so far.",
    "dispatch/*/rows": "Rows that this worker was given, or env steps that it took, since the last report.",
    "dispatch/*/tokens": "Steps or tokens in those rows. It differs from rows where a row is a sequence.",
    "dispatch/*/padding": "Rows that this worker was given only to fill up its share, since the last report.",
    "dispatch/*/busy_seconds": "Time that this worker spent in calls since the last report.",
    "dispatch/*/waiting_seconds": "The rest of the time since the last report.",
}
"""A star stands for a reward's name, or a worker's role and rank, such as learner_0. The first match holds."""

_TOPICS = {
    "Episodes and evaluation": ("episode", "eval"),
    "Language models": ("reward", "completion", "groups"),
    "Learning": ("loss", "policy", "value", "optimizer"),
    "Buffer": ("buffer",),
    "Time": ("time",),
    "Workers": ("dispatch",),
}
_INTRODUCTION = """\
# Metrics

<!-- Made by: python -m paceline.spec.metrics > docs/metrics.md -->

A report holds those of these metrics that apply to its run. A learning metric is the mean over the updates since the
last report, and a value that is not finite is null. A `*` stands for a reward's name, or for a worker's role and rank,
such as `learner_0`. [Diagnoses](diagnoses.md) read these metrics for you."""


def meaning(metric: str) -> str | None:
    """Return what a reported metric means, or None if it is one of the user's own."""
    return next((text for pattern, text in METRICS.items() if fnmatchcase(metric, pattern)), None)


def glossary() -> str:
    """Return the page docs/metrics.md."""
    lines = [_INTRODUCTION]
    for heading, families in _TOPICS.items():
        lines += ["", f"## {heading}", "", "| Metric | Meaning |", "|---|---|"]
        lines += [f"| `{name}` | {text} |" for name, text in METRICS.items() if name.partition("/")[0] in families]
    return "\n".join(lines)


if __name__ == "__main__":
    print(glossary())
