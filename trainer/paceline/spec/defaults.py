"""What a spec needs to know of each algorithm: its `params`, the actions it takes, and its defaults."""

from dataclasses import dataclass
from typing import Any, Literal

from paceline.spec import params

ActionKind = Literal["discrete", "multi-discrete", "bounded continuous", "unbounded continuous"]

ANY_ACTIONS: tuple[ActionKind, ...] = ("discrete", "multi-discrete", "bounded continuous", "unbounded continuous")
DISCRETE: tuple[ActionKind, ...] = ("discrete",)
BOUNDED: tuple[ActionKind, ...] = ("bounded continuous",)


@dataclass(frozen=True)
class Profile:
    params: type[params.AgentParams]
    actions: tuple[ActionKind, ...]
    defaults: dict[str, Any]
    """Merged under the user's spec, key by key."""
    budget: int
    """Env steps, for a spec with no `stop`."""
    asynchronous: bool = False


_ON_POLICY = {
    "num_envs": 8,
    "network": {"hidden": [64, 64], "activation": "tanh", "initialization": "orthogonal"},
    "normalize": {"observations": True, "rewards": True},
}
_VALUES = {"network": {"hidden": [128, 128]}, "buffer": {"size": 100_000}}
_CONTROL = {"network": {"hidden": [256, 256]}, "buffer": {"size": 1_000_000}}
_PRIORITISED = {"buffer": {"size": 100_000, "middleware": ["priority"]}}
_ONE_WORKER = {"workers": {"rollout": 1}}
_TWO_WORKERS = {"workers": {"rollout": 2}}


def _queue(max_use: int) -> dict[str, Any]:
    limits = [{"staleness_check": {"max_staleness": 64}}, {"use_time_check": {"max_use": max_use}}]
    return {"buffer": {"size": 65_536, "middleware": limits}}


GRPO_DEFAULTS = {"buffer": _queue(1)["buffer"] | {"size": 1024}}
GRPO_BUDGET = 100
"""Steps, for a spec with no `stop`."""

PROFILES = {
    profile.params.algorithm: profile
    for profile in (
        Profile(params.PGParams, ANY_ACTIONS, _ON_POLICY, 1_000_000),
        Profile(params.A2CParams, ANY_ACTIONS, _ON_POLICY, 500_000),
        Profile(params.A3CParams, ANY_ACTIONS, _ON_POLICY | _TWO_WORKERS, 1_000_000, asynchronous=True),
        Profile(params.PPOParams, ANY_ACTIONS, _ON_POLICY, 300_000),
        Profile(params.APPOParams, ANY_ACTIONS, _ON_POLICY | _ONE_WORKER | _queue(2), 500_000, asynchronous=True),
        Profile(params.ImpalaParams, ANY_ACTIONS, _ON_POLICY | _ONE_WORKER | _queue(1), 1_000_000, asynchronous=True),
        Profile(params.SimpleQParams, DISCRETE, _VALUES, 300_000),
        Profile(params.DQNParams, DISCRETE, _VALUES | _PRIORITISED, 200_000),
        Profile(
            params.ApexParams,
            DISCRETE,
            _VALUES | _PRIORITISED | _TWO_WORKERS | {"num_envs": 4},
            300_000,
            asynchronous=True,
        ),
        Profile(params.DDPGParams, BOUNDED, _CONTROL, 50_000),
        Profile(params.TD3Params, BOUNDED, _CONTROL, 50_000),
        Profile(
            params.ApexDDPGParams,
            BOUNDED,
            _CONTROL | _PRIORITISED | _TWO_WORKERS | {"num_envs": 2},
            100_000,
            asynchronous=True,
        ),
        Profile(params.SACParams, DISCRETE + BOUNDED, _CONTROL, 50_000),
    )
}
