"""Call a group of workers like one object. Importing this imports neither Ray nor torch."""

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
from paceline.dispatch.worker import Worker, register
from paceline.spec.recipes import Recipe

__all__ = [
    "DISPATCH_MODE_FN_REGISTRY",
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
