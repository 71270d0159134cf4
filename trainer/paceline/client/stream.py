"""A run's socket, opened again from where it left off whenever it breaks."""

import json
import math
import time
from collections.abc import Generator
from functools import partial

from websockets.exceptions import ConnectionClosed

from paceline.client.connection import PATIENCE_SECONDS, Connection, Json, patiently
from paceline.client.errors import ServerError, ServerUnreachable

_OWN_CLOSE_CODES = range(4000, 5000)
"""The server's refusals, such as of a revoked token or a deleted run."""
_REOPEN_SECONDS = 0.25


def follow(
    connection: Connection, run_id: int, after: int, epoch: int, timeout: float | None
) -> Generator[Json, None, None]:
    """Yield the socket's messages for good. Each report after `after` comes once, unless a rewind drops it."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while (left := deadline - time.monotonic()) > 0:
        path = f"/ws/runs/{run_id}/?after={after}&epoch={epoch}"
        try:
            with patiently(partial(connection.socket, path), min(left, PATIENCE_SECONDS)) as socket:
                while (left := deadline - time.monotonic()) > 0:
                    message = json.loads(socket.recv(None if timeout is None else left))
                    match message["type"]:
                        case "reports":
                            after = message["reports"][-1]["seq"]
                        case "rewind":
                            after, epoch = message["after"], message["epoch"]
                        case "status":
                            epoch = message["run"]["epoch"]
                    yield message
        except ConnectionClosed as closed:
            if closed.rcvd and closed.rcvd.code in _OWN_CLOSE_CODES:
                raise ServerError(closed.rcvd.reason or "The server closed the connection.") from None
            time.sleep(_REOPEN_SECONDS)
        except (TimeoutError, ServerUnreachable):
            if time.monotonic() < deadline - _REOPEN_SECONDS:
                raise
    raise TimeoutError(f"Run {run_id} has not ended after {timeout:g} s. It goes on.")
