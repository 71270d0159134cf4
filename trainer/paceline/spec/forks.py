"""What a run's saved state survives, when a fork goes on from it with other settings."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from paceline.spec.errors import Problem

_SHAPE_THE_WEIGHTS = (
    *("algorithm", "network", "normalize", "parts.model", "parts.learner", "model", "lora", "params.dueling"),
    *("params.twin_critics", "params.learn_temperature", "params.state_dependent_noise", "params.optimizer"),
)
_ONLY_AT_THE_START = ("params.initial_log_std", "params.initial_temperature")
_SHAPE_THE_GROUPS = ("buffer", "dataset", "params.group_size", "params.max_new_tokens")
SHAPE_THE_ROWS = (
    *("env", "buffer", "parts.feed"),
    *("params.gamma", "params.n_step", "params.rollout_length", "params.replay_shards"),
)
"""With one of these changed, an agent's fork starts with an empty buffer."""
SHAPE_THE_EPISODES = ("env", "seed", "num_envs", "workers.rollout", "params.n_step", "params.noise_type")
"""With one of these changed, it starts new episodes."""


class Change(NamedTuple):
    path: str
    old: Any
    new: Any

    def is_within(self, keys: tuple[str, ...]) -> bool:
        return any(f"{self.path}.".startswith(f"{key}.") for key in keys)


def changes(old: Any, new: Any, path: str = "") -> Iterator[Change]:
    """Yield each place where two specs' documents differ."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from changes(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield Change(path, old, new)


def fork_problems(parent: Mapping[str, Any], fork: Mapping[str, Any]) -> list[Problem]:
    """Name each setting that cannot differ between a run and its fork. Both documents are resolved."""
    if parent["algorithm"] != fork["algorithm"]:  # Then every default differs too.
        parent, fork = {"algorithm": parent["algorithm"]}, {"algorithm": fork["algorithm"]}
    language = _SHAPE_THE_GROUPS if parent["algorithm"] == "grpo" else ()
    # A tuned KL penalty is kept with the weights, so it can neither appear nor go.
    penalties = [spec.get("params", {}).get("kl_coef") for spec in (parent, fork)]
    shaping = _SHAPE_THE_WEIGHTS + (("params.kl_coef",) if None in penalties else ())
    return [
        Problem(change.path, f"is {change.old}, and cannot become {change.new} in a fork: {cause}. Submit a new run.")
        for change in changes(parent, fork)
        for keys, cause in (
            (shaping, "the saved weights depend on it"),
            (_ONLY_AT_THE_START, "it only says how the weights start"),
            (language, "the saved groups depend on it"),
        )
        if change.is_within(keys)
    ]
