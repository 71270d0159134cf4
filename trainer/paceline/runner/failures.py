"""Saying why a run failed."""

import errno
import os
import traceback

from paceline.dispatch import WorkerDied, WorkerError
from paceline.envs.rollout import EnvError
from paceline.spec import SpecError

_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), os.strerror(errno.EFBIG))


class Diverged(ArithmeticError):
    pass


def explain(error: BaseException, saved_steps: int | None) -> str:
    """Return a line that names the cause, and under it a traceback if that could help.

    `saved_steps` are those of the run's last checkpoint, if it has one.
    """
    cause = error.cause if isinstance(error, WorkerError) and error.cause else error
    if isinstance(cause, Diverged | EnvError | SpecError | WorkerDied):
        return str(cause)
    # By the text, because safetensors gives no errno.
    if isinstance(error, OSError) and (words := next((words for words in _NO_ROOM if words in str(error)), None)):
        kept = "" if saved_steps is None else f" Its checkpoint at step {saved_steps:,} is intact."
        return f"The disk is full ({words}).{kept} Make room, and resume the run."
    details = str(error) if isinstance(error, WorkerError) else "".join(traceback.format_exception(error))
    headline = f"{type(cause).__name__}: {cause}".partition("\n")[0]
    # A file name that could not be decoded holds surrogates, which JSON cannot.
    return f"{headline}\n\n{details.rstrip()}".encode(errors="backslashreplace").decode()
