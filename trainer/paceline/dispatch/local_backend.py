"""Workers as plain objects in the caller's process. Calls run at once, one rank after another."""

from collections.abc import Sequence
from typing import Any

from paceline.dispatch.errors import WorkerError
from paceline.dispatch.futures import Deferred, Finished, Future
from paceline.dispatch.host import Blueprint, Host, Relay, Totals


class LocalBackend:
    stand_ins: tuple[type, ...] = (Deferred,)

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self.hosts: dict[int, Host] = {}

    def start(self, rank: int) -> None:
        self.hosts[rank] = Host(rank, self._blueprint.build)

    def wait_until_started(self, timeout: float | None) -> None:
        for host in self.hosts.values():
            host.check()

    def submit(
        self, rank: int, method: str | Relay, args: Sequence[Any], kwargs: dict[str, Any], timeout: float | None
    ) -> Future:
        try:
            return Finished(rank, self.hosts[rank].run(method, args, kwargs))
        except WorkerError as error:
            return Finished(rank, error=error)

    def put(self, value: Any) -> Any:
        return value

    share = put

    def totals(self, rank: int) -> Totals:
        return self.hosts[rank].totals

    def stop(self, rank: int) -> None:
        del self.hosts[rank]

    def close(self) -> None:
        self.hosts.clear()
