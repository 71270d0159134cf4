"""The worker's side of a call. Both backends run this code, which is why they behave alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from paceline.dispatch.errors import WorkerError
from paceline.dispatch.futures import resolve
from paceline.dispatch.modes import Call
from paceline.dispatch.registry import CollectFn, DispatchFn
from paceline.dispatch.worker import Worker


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

    def run(self, worker: Worker, /, *args: Any, **kwargs: Any) -> tuple[Call, list[Any]]:
        method = getattr(worker, self.call.method)
        return self.call, [
            _apply(method, shard_args, shard_kwargs)
            for rank, shard_args, shard_kwargs in self.call.deal(self.dispatch_fn, args, kwargs)
            if rank == worker.rank
        ]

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
        try:
            self._worker = build(rank)
        except Exception as error:
            self._failure = error

    def check(self) -> None:
        if self._failure is not None:
            raise WorkerError.wrap(self.rank, "__init__", self._failure) from self._failure

    def run(self, method: str | Relay, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if self._failure is not None:
            self.check()
        try:
            function = getattr(self._worker, method) if isinstance(method, str) else partial(method.run, self._worker)
            return _apply(function, args, kwargs)
        except Exception as error:
            raise WorkerError.wrap(self.rank, str(method), error) from error


def _apply(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if kwargs:
        kwargs = {name: resolve(value) for name, value in kwargs.items()}
    return function(*map(resolve, args), **kwargs)
