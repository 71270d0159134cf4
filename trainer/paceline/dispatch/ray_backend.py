"""Workers as Ray actors, one process each."""

import contextlib
import math
import os
import site
import sys
import sysconfig
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import ray
from ray import cloudpickle
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from paceline.dispatch.cluster import import_path
from paceline.dispatch.errors import WorkerDied, WorkerError
from paceline.dispatch.futures import Deferred, Future
from paceline.dispatch.host import LOAD_FIELDS, Blueprint, Host, Relay, Totals
from paceline.dispatch.processes import WORKER_OUTPUT_VARIABLE, end_children_with_this_process, print_to

# Above this size Ray copies an argument into the object store, once for each call that gets it.
LARGE_BYTES = 100 * 1024
INSTALLED_IN = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class WorkerProcess:
    """The actor: a `Host` in a process that can import what its owner can."""

    def __init__(
        self, rank: int, blueprint: list[ray.ObjectRef], path: list[str], folder: str, output: str | None
    ) -> None:
        end_children_with_this_process()
        if output:
            print_to(output)
        sys.path[:] = dict.fromkeys([*path, *sys.path])
        with contextlib.suppress(OSError):
            os.chdir(folder)
        # The blueprint came in a list so that Ray would not unpickle it before the path was set.
        self._host = Host(rank, lambda rank: ray.get(blueprint[0]).build(rank))

    def check(self) -> tuple[None, Totals]:
        try:
            self._host.check()
            return None, self._host.totals
        except WorkerError as error:
            raise _portable(error) from None

    def run(self, _method: str | Relay, *args: Any, **kwargs: Any) -> tuple[Any, Totals]:
        # The underscore leaves the keyword `method` to the caller. Ray has no positional-only parameters.
        try:
            return self._host.run(_method, args, kwargs), self._host.totals
        except WorkerError as error:
            raise _portable(error) from None


_Actor: Any = ray.remote(WorkerProcess)


@dataclass
class Remote:
    """The caller's end of a worker: its actor, and the newest totals that came back with a result."""

    actor: Any = None
    totals: Totals = (0.0,) * len(LOAD_FIELDS)

    def unpack(self, reply: tuple[Any, Totals]) -> Any:
        # Results may be read in any order, and more than once.
        self.totals = max(self.totals, reply[1])
        return reply[0]


class RayFuture(Future):
    def __init__(self, rank: int, method: str, ref: ray.ObjectRef, remote: Remote, timeout: float | None) -> None:
        super().__init__(rank, timeout)
        self._method = method
        self._ref = ref
        self._remote = remote

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # A worker that receives this future waits under the deadline of its own call.
        return type(self), (self.rank, self._method, self._ref, Remote(), None)

    def done(self) -> bool:
        return self.first([self], timeout=0) is not None

    def result(self) -> Any:
        try:
            return self._remote.unpack(ray.get(self._ref, timeout=_seconds_until(self.deadline)))
        except RayTaskError as error:
            if isinstance(error.cause, WorkerError):
                raise error.cause from None
            # Ray's own part of the call failed: a result that cannot be pickled, say.
            raise WorkerError(
                self.rank, f"Worker {self.rank} failed in {self._method}:\n{error}", error.cause
            ) from None
        except GetTimeoutError:
            if self._ready([self], timeout=0):
                return self._remote.unpack(ray.get(self._ref))
            ray.kill(self._remote.actor)
            seconds = self.deadline - self.submitted
            raise WorkerDied(self.rank, f"did not finish {self._method} within {seconds:g} s and was killed.") from None
        except RayError as error:
            raise WorkerDied(self.rank, f"died before it finished {self._method}: {error}") from None

    @classmethod
    def first(cls, futures: Sequence[Self], timeout: float | None) -> Self | None:
        urgent = min(futures, key=lambda future: future.deadline)
        if time.monotonic() < urgent.deadline:
            give_up = math.inf if timeout is None else time.monotonic() + timeout
            if ready := cls._ready(futures, _seconds_until(min(give_up, urgent.deadline))):
                return ready[0]
            if give_up < urgent.deadline:
                return None
        return urgent

    @classmethod
    def results(cls, futures: Sequence[Self]) -> list[Any]:
        with contextlib.suppress(RayError):
            replies = ray.get([future._ref for future in futures], timeout=_seconds_until(futures[-1].deadline))
            return [future._remote.unpack(reply) for future, reply in zip(futures, replies, strict=True)]
        # Ray does not say whose call failed. Ask the finished ones first: the others may be waiting for that rank.
        for future in cls._ready(futures, timeout=0):
            future.result()
        return super().results(futures)

    @classmethod
    def _ready(cls, futures: Sequence[Self], timeout: float | None) -> list[Self]:
        """Return all that have finished, in order, after waiting up to `timeout` for the first."""
        refs = [future._ref for future in futures]
        finished, _ = ray.wait(refs, num_returns=len(refs), timeout=0, fetch_local=False)
        if not finished and timeout != 0:
            finished, _ = ray.wait(refs, timeout=timeout, fetch_local=False)
        ready = set(finished)
        return [future for future in futures if future._ref in ready]


class RayBackend:
    stand_ins: tuple[type, ...] = (Deferred, ray.ObjectRef)

    def __init__(self, blueprint: Blueprint, cpus: float, gpus: float, together: bool) -> None:
        self._needs = {"CPU": cpus, "GPU": gpus}
        self._refuse_what_never_fits(blueprint.world_size)
        one_machine = len({node["NodeManagerAddress"] for node in _living_nodes()}) == 1
        for base in blueprint.cls.__mro__:
            if (module := sys.modules.get(base.__module__)) and not _importable(module, one_machine):
                cloudpickle.register_pickle_by_value(module)
        self._arguments = [ray.put(blueprint)], import_path(), str(Path.cwd()), os.environ.get(WORKER_OUTPUT_VARIABLE)
        self._remotes: dict[int, Remote] = {}
        # Ray refuses a bundle of nothing, so each also holds one byte.
        bundles = [self._needs | {"memory": 1}] * blueprint.world_size
        self._reservation = ray.util.placement_group(bundles, "PACK") if together else None

    def start(self, rank: int) -> None:
        place = PlacementGroupSchedulingStrategy(self._reservation, rank) if self._reservation else "SPREAD"
        actor = _Actor.options(
            num_cpus=self._needs["CPU"],
            num_gpus=self._needs["GPU"],
            scheduling_strategy=place,
            enable_task_events=False,
        )
        self._remotes[rank] = Remote(actor.remote(rank, *self._arguments))

    def wait_until_started(self, timeout: float | None) -> None:
        checks = [
            RayFuture(rank, "starting", remote.actor.check.remote(), remote, timeout)
            for rank, remote in self._remotes.items()
        ]
        try:
            RayFuture.results(checks)
        except WorkerDied as error:
            if not isinstance(error.__context__, GetTimeoutError):
                raise
            company = f", as do {len(checks) - 1} more at the same time" if self._reservation and checks[1:] else ""
            raise WorkerDied(
                error.rank,
                f"did not start within {timeout:g} s. It needs {_describe(self._needs)}{company}, and the cluster has "
                f"{_describe(ray.available_resources())} free.",
            ) from None

    def submit(
        self, rank: int, method: str | Relay, args: Sequence[Any], kwargs: dict[str, Any], timeout: float | None
    ) -> Future:
        remote = self._remotes[rank]
        return RayFuture(rank, str(method), remote.actor.run.remote(method, *args, **kwargs), remote, timeout)

    def put(self, value: Any) -> Any:
        return value if isinstance(value, self.stand_ins) else ray.put(value)

    def share(self, value: Any) -> Any:
        return self.put(value) if _is_large(value) else value

    def totals(self, rank: int) -> Totals:
        return self._remotes[rank].totals

    def stop(self, rank: int) -> None:
        remote = self._remotes.pop(rank)
        if ray.is_initialized():
            ray.kill(remote.actor)

    def close(self) -> None:
        for rank in list(self._remotes):
            self.stop(rank)
        if self._reservation and ray.is_initialized():
            ray.util.remove_placement_group(self._reservation)

    def _refuse_what_never_fits(self, world_size: int) -> None:
        needs = {name: amount for name, amount in self._needs.items() if amount}
        if not needs:
            return
        nodes = [node["Resources"] for node in _living_nodes()]
        # The small term keeps 0.3 / 0.1 from rounding down to 2.
        room = sum(min(int(node.get(name, 0) / amount + 1e-9) for name, amount in needs.items()) for node in nodes)
        if room < world_size:
            wanted = {name: amount * world_size for name, amount in needs.items()}
            raise ValueError(
                f"{world_size} workers need {_describe(wanted)}, but the cluster has "
                f"{_describe(ray.cluster_resources())}, which is room for {room}. Ask for fewer or smaller workers."
            )


def _living_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _describe(resources: Mapping[str, float]) -> str:
    return f"{resources.get('CPU', 0):g} CPUs and {resources.get('GPU', 0):g} GPUs"


def _seconds_until(deadline: float) -> float | None:
    return None if deadline == math.inf else max(deadline - time.monotonic(), 0)


def _portable(error: WorkerError) -> WorkerError:
    """Drop a cause that would not survive the trip to the caller."""
    try:
        cloudpickle.loads(cloudpickle.dumps(error.cause))
    except Exception:
        error.cause = None
    return error


def _importable(module: ModuleType, one_machine: bool) -> bool:
    """Whether a worker would find `module` by its name.

    One that was loaded from a path often is not found. Other machines are taken to have only what is installed.
    """
    if module.__name__ in ("__main__", *sys.builtin_module_names):
        return True  # cloudpickle knows what to do with these.
    top, *rest = module.__name__.split(".")
    if not (one_machine or top == "paceline" or str(getattr(module, "__file__", "")).startswith(INSTALLED_IN)):
        return False
    spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    for name in rest:
        folders = spec.submodule_search_locations if spec else None
        spec = PathFinder.find_spec(f"{spec.name}.{name}", list(folders)) if spec and folders else None
    return spec is not None and spec.origin == getattr(module.__spec__, "origin", None)


def _is_large(value: Any) -> bool:
    """Guess whether `value` pickles to `LARGE_BYTES` or more, without pickling it."""
    size, unseen = 0, [value]
    while unseen and size < LARGE_BYTES:
        item = unseen.pop()
        if isinstance(item, RayBackend.stand_ins):
            continue
        if isinstance(item, str | bytes):
            size += len(item)
        elif isinstance(nbytes := getattr(item, "nbytes", None), int):
            size += nbytes
        else:
            members = item if isinstance(item, list | tuple | set | Mapping) else getattr(item, "__dict__", ())
            size += 16 * len(members)
            unseen.extend(members.values() if isinstance(members, Mapping) else members)
    return size >= LARGE_BYTES
