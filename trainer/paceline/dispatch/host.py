"""The worker's side of a call. Both backends run this code, which is why they behave alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from paceline.dispatch.errors import WorkerError
from paceline.dispatch.futures import resolve
from paceline.dispatch.modes import Call
from paceline.dispatch.registry import CollectFn, DispatchFn
from paceline.dispatch.worker import Worker

# What a worker has done since it started, in the order of `LOAD_FIELDS`. No entry ever falls.
Totals = tuple[float, ...]
LOAD_FIELDS = ("rows", "tokens", "padding", "busy_seconds")


@dataclass(frozen=True)
class Blueprint:
    """How to make the worker of any rank."""

    cls: type[Worker]
    world_size: int
    args: Sequence[Any]
    kwargs: dict[str, Any]

    def build(self, rank: int) -> Worker:
        worker = self.cls.__new__(self.cls)
        worker.rank, worker.world_size = rank, self.world_size
        self.cls.__init__(worker, *self.args, **self.kwargs)
        return worker


@dataclass(frozen=True)
class Relay:
    """A call with arguments that the caller does not hold. Each worker deals them out, and keeps its share."""

    call: Call
    dispatch_fn: DispatchFn

    @staticmethod
    def collect(collect_fn: CollectFn, shares: list[tuple[Call, list[Any]]]) -> Any:
        return collect_fn(shares[0][0], [result for _, results in shares for result in results])

    def __str__(self) -> str:
        return self.call.method


class Host:
    """Holds one worker and runs its methods. If the worker could not be made, every call raises the reason."""

    def __init__(self, rank: int, build: Callable[[int], Worker]) -> None:
        self.rank = rank
        self._failure: Exception | None = None
        self._relayed = np.zeros(3)
        self._busy_seconds = 0.0
        try:
            self._worker = build(rank)
        except Exception as error:
            self._failure = error

    @property
    def totals(self) -> Totals:
        """The rows in here are those of relayed calls. The caller counts the ones that it deals out itself."""
        return *self._relayed.tolist(), self._busy_seconds

    def check(self) -> None:
        if self._failure is not None:
            raise WorkerError.wrap(self.rank, "__init__", self._failure) from self._failure

    def run(self, method: str | Relay, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if self._failure is not None:
            self.check()
        try:
            function = getattr(self._worker, method) if isinstance(method, str) else partial(self._relay, method)
            # Before the clock starts: waiting for another worker's result is not work.
            args, kwargs = _resolved(args, kwargs)
            start = perf_counter()
            try:
                return function(*args, **kwargs)
            finally:
                self._busy_seconds += perf_counter() - start
        except Exception as error:
            raise WorkerError.wrap(self.rank, str(method), error) from error

    def _relay(self, relay: Relay, /, *args: Any, **kwargs: Any) -> tuple[Call, list[Any]]:
        call = relay.call
        dealt = call.deal(relay.dispatch_fn, args, kwargs)
        shares = (_resolved(args, kwargs) for rank, args, kwargs in dealt if rank == self.rank)
        if call.plan is not None:
            self._relayed += call.plan.loads[self.rank]
        return call, [getattr(self._worker, call.method)(*args, **kwargs) for args, kwargs in shares]


def _resolved(args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    if kwargs:
        kwargs = {name: resolve(value) for name, value in kwargs.items()}
    return tuple(map(resolve, args)), kwargs
