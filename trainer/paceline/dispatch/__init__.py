"""Call a group of workers like one object. Importing this imports neither Ray nor torch."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paceline.dispatch.errors import WorkerDied, WorkerError
    from paceline.dispatch.futures import Future, GroupFuture, wait_any
    from paceline.dispatch.group import WorkerGroup
    from paceline.dispatch.modes import Call
    from paceline.dispatch.partition import Plan, plan
    from paceline.dispatch.registry import (
        DISPATCH_MODE_FN_REGISTRY,
        Dispatch,
        Execute,
        check_dispatch_mode,
        get_predefined_dispatch_fn,
        register_dispatch_mode,
        update_dispatch_mode,
    )
    from paceline.dispatch.shards import IS_PADDING
    from paceline.dispatch.worker import Worker, register
    from paceline.spec.recipes import Recipe

__all__ = [
    "DISPATCH_MODE_FN_REGISTRY",
    "IS_PADDING",
    "Call",
    "Dispatch",
    "Execute",
    "Future",
    "GroupFuture",
    "Plan",
    "Recipe",
    "Worker",
    "WorkerDied",
    "WorkerError",
    "WorkerGroup",
    "check_dispatch_mode",
    "get_predefined_dispatch_fn",
    "plan",
    "register",
    "register_dispatch_mode",
    "update_dispatch_mode",
    "wait_any",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the processes of a head start without numpy and pydantic.
    if name in __all__:
        for part in ("errors", "futures", "partition", "shards", "modes", "registry", "worker", "group"):
            if name in (members := vars(import_module(f"{__name__}.{part}"))):
                return globals().setdefault(name, members[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
