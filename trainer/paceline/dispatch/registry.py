"""Dispatch modes by name. A mode is two functions: one deals a call's arguments out, the other joins the results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypedDict

from paceline.dispatch import modes

DispatchFn = Callable[..., tuple[Any, dict[str, Any]]]
CollectFn = Callable[[modes.Call, list[Any]], Any]


class ModeFunctions(TypedDict):
    dispatch_fn: DispatchFn
    collect_fn: CollectFn


DISPATCH_MODE_FN_REGISTRY: dict["Dispatch", ModeFunctions] = {}


def _unknown(name: str) -> str:
    known = ", ".join(mode.name for mode in DISPATCH_MODE_FN_REGISTRY)
    return f"There is no dispatch mode {name}. The modes are {known}."


class Execute(Enum):
    """Which ranks run a call."""

    ALL = "all"
    RANK_ZERO = "rank_zero"


class _RegisteredModes(type):
    """Makes the registry read like an enum, so that the two cannot disagree."""

    def __getattr__(cls, name: str) -> "Dispatch":
        for mode in DISPATCH_MODE_FN_REGISTRY:
            if mode.name == name:
                return mode
        raise AttributeError(_unknown(name))

    def __iter__(cls) -> Iterator["Dispatch"]:
        return iter(DISPATCH_MODE_FN_REGISTRY)


@dataclass(frozen=True)
class Dispatch(metaclass=_RegisteredModes):
    """The name of a mode. Every registered mode is an attribute, such as `Dispatch.ONE_TO_ALL`."""

    name: str

    @staticmethod
    def remove(name: str) -> None:
        """Forget a mode. Groups that already use it keep it."""
        del DISPATCH_MODE_FN_REGISTRY[check_dispatch_mode(Dispatch(name))]

    def __repr__(self) -> str:
        return f"Dispatch.{self.name}"


def register_dispatch_mode(name: str, dispatch_fn: DispatchFn, collect_fn: CollectFn) -> Dispatch:
    """Add a mode as `Dispatch.<name>`.

    `dispatch_fn(call, *args, **kwargs)` returns `(args, kwargs)` with a list of one item per rank for every argument.
    `collect_fn(call, results)` makes the caller's result from those of the ranks. Both can read `call.world_size`.
    """
    if not (isinstance(name, str) and name.isidentifier() and name.isupper()):
        raise ValueError(f"A dispatch mode needs a name in capitals, such as MY_MODE, not {name!r}.")
    mode = Dispatch(name)
    if mode in DISPATCH_MODE_FN_REGISTRY:
        raise ValueError(f"{mode} exists already. Replace it with update_dispatch_mode.")
    DISPATCH_MODE_FN_REGISTRY[mode] = _functions(dispatch_fn, collect_fn)
    return mode


def update_dispatch_mode(mode: Dispatch, dispatch_fn: DispatchFn, collect_fn: CollectFn) -> None:
    """Replace a mode's functions, for groups that are made from now on."""
    DISPATCH_MODE_FN_REGISTRY[check_dispatch_mode(mode)] = _functions(dispatch_fn, collect_fn)


def get_predefined_dispatch_fn(mode: Dispatch) -> ModeFunctions:
    """Return a mode's `dispatch_fn` and `collect_fn`."""
    return DISPATCH_MODE_FN_REGISTRY[check_dispatch_mode(mode)]


def check_dispatch_mode(mode: Dispatch) -> Dispatch:
    """Return `mode` if it is registered, and raise otherwise."""
    if not isinstance(mode, Dispatch):
        raise TypeError(f"Expected a dispatch mode, such as Dispatch.ONE_TO_ALL, got {mode!r}.")
    if mode not in DISPATCH_MODE_FN_REGISTRY:
        raise ValueError(_unknown(mode.name))
    return mode


def _functions(dispatch_fn: DispatchFn, collect_fn: CollectFn) -> ModeFunctions:
    if not (callable(dispatch_fn) and callable(collect_fn)):
        raise TypeError(f"A dispatch mode needs two functions, got {dispatch_fn!r} and {collect_fn!r}.")
    return {"dispatch_fn": dispatch_fn, "collect_fn": collect_fn}


register_dispatch_mode("ONE_TO_ALL", modes.broadcast, modes.as_list)
register_dispatch_mode("ALL_TO_ALL", modes.scatter, modes.as_list)
register_dispatch_mode("RANK_ZERO", modes.to_rank_zero, modes.from_rank_zero)
register_dispatch_mode("DP_COMPUTE", modes.scatter, modes.as_list)
register_dispatch_mode("DP_COMPUTE_PROTO", modes.split_batches, modes.join_batches)
register_dispatch_mode("DP_COMPUTE_PROTO_WITH_FUNC", modes.split_batches_after_function, modes.join_batches)
register_dispatch_mode("DP_COMPUTE_METRIC", modes.split_batches, modes.as_list)
