"""Results that may not be there yet. A future can be an argument of another call: that worker then waits for it."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from paceline.dispatch.errors import WorkerError


class Deferred:
    """An argument that is replaced by its result in the worker that receives it."""

    # Not an ABC, which would make the check on every argument of every call several times slower.
    def result(self) -> Any:
        raise NotImplementedError


def resolve(value: Any) -> Any:
    return value.result() if isinstance(value, Deferred) else value


class Future(Deferred, ABC):
    """One call to one rank. `result()` waits for it, and may raise `WorkerError` or `WorkerDied`."""

    def __init__(self, rank: int, timeout: float | None = None) -> None:
        self.rank = rank
        self.submitted = time.monotonic()
        self.deadline = self.submitted + (math.inf if timeout is None else timeout)

    @abstractmethod
    def done(self) -> bool:
        """Whether `result()` would return or raise without waiting."""

    @classmethod
    def first(cls, futures: Sequence[Self], timeout: float | None) -> Self | None:
        """Wait until one of `futures` is done and return it, or return None after `timeout` seconds."""
        return futures[0]

    @classmethod
    def results(cls, futures: Sequence[Self]) -> list[Any]:
        """Wait for all of `futures`, but raise as soon as one fails."""
        return [future.result() for future in futures]


class Finished(Future):
    """A call that has run already."""

    def __init__(self, rank: int, value: Any = None, error: WorkerError | None = None) -> None:
        super().__init__(rank)
        self._value = value
        self._error = error

    def done(self) -> bool:
        return True

    def result(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._value


class GroupFuture(Deferred):
    """A call to a whole group. `result()` gives what the blocking call would have returned."""

    def __init__(self, parts: Sequence[Future], collect: Callable[[list[Any]], Any]) -> None:
        self._parts = parts
        self._collect = collect

    def done(self) -> bool:
        return all(part.done() for part in self._parts)

    def result(self) -> Any:
        return self._collect(self._parts[0].results(self._parts))


def wait_any(futures: Iterable[Future], timeout: float | None = None) -> Future:
    """Return a future that is done: of several, the oldest, so that a fast rank cannot starve a slow one.

    A call that failed or is overdue counts as done. Raise `TimeoutError` if none is done after `timeout` seconds.
    """
    distinct = dict.fromkeys(futures)
    if not distinct or not all(isinstance(future, Future) for future in distinct):
        raise ValueError("wait_any needs at least one future, and only those that WorkerGroup.submit returns.")
    waiting = sorted(distinct, key=lambda future: future.submitted)
    kind = type(waiting[0])
    if any(type(future) is not kind for future in waiting):
        return next(future for future in waiting if future.done())
    if (first := kind.first(waiting, timeout)) is None:
        raise TimeoutError(f"None of {len(waiting)} calls finished within {timeout:g} s.")
    return first
