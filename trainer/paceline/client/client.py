"""Submitting experiments, and finding runs."""

import os
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from paceline.client.connection import Connection, Json, patiently
from paceline.client.errors import ReplyLost, ServerError
from paceline.client.run import Run, spec_errors

if TYPE_CHECKING:
    from paceline.client.parcel import Parcel, SpecSource

_PAGE = 200
_RESEND_SECONDS = 60


class Client:
    """The server at `url` or `PACELINE_URL`, or else the one that you started with `paceline up` in `data_dir`.

    Your own server needs no token. Another takes `token` or `PACELINE_TOKEN`.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, data_dir: str | os.PathLike[str] | None = None
    ) -> None:
        self._connection = Connection(url, token, data_dir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> str:
        return self._connection.url

    def submit(
        self, spec: "SpecSource", overrides: Mapping[str, Any] | None = None, key: str | None = None, priority: int = 0
    ) -> Run:
        """Queue one run of a spec, which is a dict or a file, and upload the code and datasets that it names.

        `overrides` sets values at dotted keys. The same `key` again returns the run that it made the first time.
        A bad spec raises `SpecError`.
        """
        from paceline.client.parcel import Parcel
        from paceline.spec import SpecError

        parcel = Parcel(spec, overrides)
        with spec_errors():
            count = self._connection.call("POST", "experiments/check/", files={"spec": parcel.text()})["runs"]
        if count > 1:
            raise SpecError.at("", f"The spec makes {count} runs. Use submit_all for them.")
        return self._send(parcel, key, priority)[0]

    def submit_all(
        self, spec: "SpecSource", overrides: Mapping[str, Any] | None = None, key: str | None = None, priority: int = 0
    ) -> list[Run]:
        """Queue a run for each seed at each point of the sweep, as `submit` does one."""
        from paceline.client.parcel import Parcel

        return self._send(Parcel(spec, overrides), key, priority)

    def run(self, run_id: int) -> Run:
        return Run(self._connection, {"id": int(run_id)}).refresh()

    def runs(self, limit: int | None = None, **filters: Any) -> list[Run]:
        """Return runs, newest first. `filters` are the REST list's, such as status, tag, search and ordering."""
        query = {name: value for name, value in filters.items() if value is not None}
        rows = self._connection.rows("runs/", limit=min(limit or _PAGE, _PAGE), **query)
        return [Run(self._connection, row) for row in islice(rows, limit)]

    def latest(self) -> Run:
        """Return the newest of your own runs."""
        if not (runs := self.runs(limit=1, owner=self.account()["username"])):
            raise ServerError(f"You have no run on {self.url} yet.")
        return runs[0].refresh()

    def account(self) -> Json:
        return self._connection.call("GET", "account/")

    def cluster(self) -> Json:
        """Return the CPUs, GPUs and memory, how much of each is in use, and the queue."""
        return self._connection.call("GET", "cluster/")

    def _send(self, parcel: "Parcel", key: str | None, priority: int) -> list[Run]:
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            raise ServerError(f"The key {key!r} should be plain ASCII, with no space at either end.")
        headers = {"Idempotency-Key": key or uuid.uuid4().hex}

        def send() -> Json:
            with ExitStack() as opened:
                files: list[Any] = [("spec", parcel.text())]
                for field, paths in (("code", parcel.code), ("dataset", parcel.datasets)):
                    files += [(field, (name, opened.enter_context(path.open("rb")))) for name, path in paths.items()]
                query = {"priority": priority}
                return self._connection.call("POST", "experiments/", params=query, files=files, headers=headers)

        with spec_errors():
            try:
                experiment = send()
            except ReplyLost:  # The key makes it safe to send again.
                experiment = patiently(send, _RESEND_SECONDS)
        return [Run(self._connection, run) for run in experiment["runs"]]
