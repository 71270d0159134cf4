"""What a call to the server can raise."""

from collections.abc import Mapping, Sequence


class ServerError(Exception):
    """A call was refused, or could not be made as the client is set up. Repeating it will not help."""

    def __init__(self, detail: str, status: int | None = None, problems: Sequence[Mapping[str, str]] = ()) -> None:
        super().__init__(detail)
        self.status, self.problems = status, problems


class ServerUnreachable(ServerError, ConnectionError):
    """No server answered. It may be starting again."""


class ReplyLost(ServerUnreachable):
    """The connection broke, so the server may or may not have done what was asked."""
