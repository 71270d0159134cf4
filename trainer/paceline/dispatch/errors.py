"""The two ways in which a call to a worker fails."""

import traceback
from typing import Self


class WorkerError(Exception):
    """A worker raised. The message holds its traceback, and `cause` the exception, if that could be pickled."""

    def __init__(self, rank: int, message: str, cause: BaseException | None = None) -> None:
        super().__init__(rank, message)
        self.rank = rank
        self.message = message
        self.cause = cause

    @classmethod
    def wrap(cls, rank: int, method: str, error: BaseException) -> Self:
        trace = "".join(traceback.format_exception(error)).rstrip()
        return cls(rank, f"Worker {rank} raised {type(error).__name__} in {method}:\n{trace}", error)

    def __str__(self) -> str:
        return self.message


class WorkerDied(Exception):
    """A worker's process is gone, or did not answer in time and was killed. `WorkerGroup.replace` fills its rank."""

    def __init__(self, rank: int, reason: str) -> None:
        super().__init__(rank, reason)
        self.rank = rank
        self.reason = reason

    def __str__(self) -> str:
        return f"Worker {self.rank} {self.reason}"
