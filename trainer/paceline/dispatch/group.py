"""A group of workers that is called like one object."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from paceline.dispatch import modes
from paceline.dispatch.cluster import ensure_ray
from paceline.dispatch.errors import WorkerDied, WorkerError
from paceline.dispatch.futures import Future, GroupFuture
from paceline.dispatch.host import LOAD_FIELDS, Blueprint, Relay, Totals
from paceline.dispatch.local_backend import LocalBackend
from paceline.dispatch.registry import get_predefined_dispatch_fn
from paceline.dispatch.worker import Declaration, Worker, declarations
from paceline.spec.recipes import Recipe

# How long workers get to finish their calls and their own `close` before they are killed.
CLOSE_SECONDS = 2.0


class Backend(Protocol):
    """Where workers live. `stand_ins` are the types of arguments whose values only a worker sees."""

    stand_ins: tuple[type, ...]

    def start(self, rank: int) -> None: ...

    def wait_until_started(self, timeout: float | None) -> None: ...

    def submit(
        self, rank: int, method: str | Relay, args: Sequence[Any], kwargs: dict[str, Any], timeout: float | None
    ) -> Future: ...

    def put(self, value: Any) -> Any: ...

    def share(self, value: Any) -> Any:
        """Return `value`, or `put` it if that is cheaper than sending it to several workers."""

    def totals(self, rank: int) -> Totals:
        """Return what this worker is known to have done, without asking it."""

    def stop(self, rank: int) -> None: ...

    def close(self) -> None:
        """Stop every worker, and give back what was reserved."""


class WorkerGroup:
    """`world_size` workers made as `cls(*args, **kwargs)`, whose registered methods are methods of the group.

    `timeout` is how many seconds the start, or a call, may take on Ray; None is for ever. `recipes` tunes methods by
    name. `placement` is "spread" over the nodes, or "together": on as few as possible, and reserved all at once, so
    that two groups cannot each hold half of what they need. The local backend reserves nothing, and cannot interrupt
    a call.
    """

    def __init__(
        self,
        cls: type[Worker],
        world_size: int,
        backend: str = "local",
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        cpus_per_worker: float = 0.25,
        gpus_per_worker: float = 0,
        timeout: float | None = 600,
        recipes: Mapping[str, Recipe | dict[str, Any]] | None = None,
        placement: str = "spread",
    ) -> None:
        if not (isinstance(cls, type) and issubclass(cls, Worker)):
            raise TypeError(f"cls: expected a subclass of Worker, got {cls!r}.")
        if not isinstance(world_size, int) or world_size < 1:
            raise ValueError(f"world_size: expected a whole number of at least 1, got {world_size!r}.")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout: expected a positive number of seconds or None, got {timeout!r}.")
        if placement not in ("spread", "together"):
            raise ValueError(f"placement: expected 'spread' or 'together', got {placement!r}.")
        self.world_size = world_size
        self._cls = cls
        self._timeout = timeout
        self._closed = False
        # What `loads` must add to the workers' own totals: rows dealt out here, less all that it has reported.
        self._offsets = np.zeros((world_size, len(LOAD_FIELDS)))

        declared = declarations(cls)
        if taken := [name for name in declared if name in dir(self)]:
            raise ValueError(f"{cls.__name__}.{taken[0]} cannot be registered: WorkerGroup uses that name.")
        self.recipes = {name: declaration.recipe for name, declaration in declared.items()}
        for name, recipe in (recipes or {}).items():
            if name not in declared:
                raise ValueError(f"recipes.{name}: {cls.__name__} registers only {', '.join(declared) or 'nothing'}.")
            self.recipes[name] = declared[name].tuned(name, recipe)

        blueprint = Blueprint(cls, world_size, tuple(args), dict(kwargs or {}))
        self._backend = _make_backend(backend, blueprint, cpus_per_worker, gpus_per_worker, placement == "together")
        for name, declaration in declared.items():
            setattr(self, name, self._bind(name, declaration))
        try:
            for rank in range(world_size):
                self._backend.start(rank)
            self._backend.wait_until_started(timeout)
        except BaseException:
            self.close()
            raise

    def submit(self, rank: int, method: str, /, *args: Any, **kwargs: Any) -> Future:
        """Call any method of one worker, without waiting. A worker runs its calls in the order of submission."""
        self._check_rank(rank)
        if not callable(getattr(self._cls, method, None)):
            raise AttributeError(f"{self._cls.__name__} has no method {method}.")
        return self._backend.submit(rank, method, args, kwargs, self._timeout_of(method))

    def put(self, value: Any) -> Any:
        """Store `value` once, and return a stand-in to pass as an argument of any number of calls."""
        self._check_open()
        return self._backend.put(value)

    def loads(self) -> list[dict[str, float]]:
        """Return each rank's real `rows`, their `tokens`, rows of `padding` and `busy_seconds` since the last call.

        This asks no worker: a worker's time comes back with its results, and counts once one has been read.
        """
        self._check_open()
        totals = np.array([self._backend.totals(rank) for rank in range(self.world_size)])
        loads, self._offsets = totals + self._offsets, -totals
        return [dict(zip(LOAD_FIELDS, load, strict=True)) for load in loads.tolist()]

    def replace(self, rank: int) -> None:
        """End the worker of `rank` and start a fresh one. Calls to it wait for that start; this does not."""
        self._check_rank(rank)
        self._let_close([rank], patience=0)
        self._offsets[rank] += self._backend.totals(rank)
        self._backend.stop(rank)
        self._backend.start(rank)

    def close(self) -> None:
        """End the workers. Calling this again does nothing."""
        if not self._closed:
            self._closed = True
            self._let_close(range(self.world_size), CLOSE_SECONDS)
            self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    if TYPE_CHECKING:

        def __getattr__(self, method: str) -> Callable[..., Any]: ...

    def _bind(self, method: str, declaration: Declaration) -> Callable[..., Any]:
        """Return the function that `group.<method>` is."""
        functions = get_predefined_dispatch_fn(declaration.mode)
        dispatch_fn, collect_fn = functions["dispatch_fn"], functions["collect_fn"]
        backend, timeout = self._backend, self._timeout_of(method)
        broadcasts = dispatch_fn is modes.broadcast
        needs_values = not broadcasts and dispatch_fn is not modes.to_rank_zero

        def call_group(*args: Any, **kwargs: Any) -> Any:
            self._check_open()
            call = modes.Call(method, self.world_size, self.recipes[method], shards=self.world_size)
            relayed = needs_values and any(isinstance(value, backend.stand_ins) for value in (*args, *kwargs.values()))
            if (broadcasts or relayed) and self.world_size > 1:
                args = tuple(map(backend.share, args))
                kwargs = {name: backend.share(value) for name, value in kwargs.items()}
            if relayed:
                relay = Relay(call, dispatch_fn)
                parts = [backend.submit(rank, relay, args, kwargs, timeout) for rank in range(self.world_size)]
                future = GroupFuture(parts, partial(Relay.collect, collect_fn))
            else:
                parts = [
                    backend.submit(rank, method, shard_args, shard_kwargs, timeout)
                    for rank, shard_args, shard_kwargs in call.deal(dispatch_fn, args, kwargs)
                ]
                if call.plan is not None:
                    self._offsets[:, :-1] += call.plan.loads
                future = GroupFuture(parts, partial(collect_fn, call))
            return future.result() if declaration.blocking else future

        plain = broadcasts and collect_fn is modes.as_list and declaration.blocking
        if not (plain and self.world_size == 1 and isinstance(backend, LocalBackend)):
            return call_group
        hosts = backend.hosts

        def call_only_worker(*args: Any, **kwargs: Any) -> list[Any]:
            """Do the same with no futures: training in one process makes this call at every step."""
            if self._closed:
                self._check_open()
            return [hosts[0].run(method, args, kwargs)]

        return call_only_worker

    def _let_close(self, ranks: Sequence[int], patience: float) -> None:
        if self._cls.close is not Worker.close:
            # Whatever a worker's `close` does, the worker must go, and an error that led here must not be hidden.
            with contextlib.suppress(Exception):
                for closing in [self._backend.submit(rank, "close", (), {}, patience) for rank in ranks]:
                    with contextlib.suppress(WorkerError, WorkerDied):
                        closing.result()

    def _timeout_of(self, method: str) -> float | None:
        recipe = self.recipes.get(method)
        return recipe.timeout if recipe and recipe.timeout else self._timeout

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError(f"This group of {self._cls.__name__} workers is closed.")

    def _check_rank(self, rank: int) -> None:
        self._check_open()
        if rank not in range(self.world_size):
            raise ValueError(f"rank: expected 0 to {self.world_size - 1}, got {rank!r}.")


def _make_backend(name: str, blueprint: Blueprint, cpus: float, gpus: float, together: bool) -> Backend:
    for field, amount in (("cpus_per_worker", cpus), ("gpus_per_worker", gpus)):
        if not 0 <= amount < math.inf or (amount > 1 and amount % 1):
            raise ValueError(f"{field}: expected a fraction from 0 to 1, or a whole number, got {amount!r}.")
    if name == "local":
        return LocalBackend(blueprint)
    if name != "ray":
        raise ValueError(f"backend: expected 'local' or 'ray', got {name!r}.")
    ensure_ray()
    from paceline.dispatch.ray_backend import RayBackend

    return RayBackend(blueprint, cpus, gpus, together)
