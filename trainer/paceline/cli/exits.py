"""How commands end: with a status and a plain message, and not a traceback."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import typer
from typer.core import TyperGroup

from paceline.cli.text import printable

RUN_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class BadInput(Exception):
    pass


class PlainErrors(TyperGroup):
    """Gives status 2 for whatever the user can put right, in any command."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if (message := _plain_message(error)) is None:
                raise
            print(printable(message), file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None


def _plain_message(error: Exception) -> str | None:
    # Each import only if it comes to that, so that an error is as quick as an answer.
    if isinstance(error, BadInput):
        return str(error)
    if isinstance(error, OSError) and error.filename and error.errno:
        return f"{error.filename}: {os.strerror(error.errno)}."
    from paceline.client import ServerError

    if isinstance(error, ServerError):
        return str(error)
    from paceline.spec import SpecError

    return str(error) if isinstance(error, SpecError) else None


@contextmanager
def own_output() -> Iterator[TextIO]:
    """Yield the real standard output.

    Whatever else prints meanwhile, such as an env, goes to standard error, so that `--json` stays JSON.
    """
    with os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8") as output:
        os.dup2(2, 1)
        try:
            yield output
        finally:
            sys.stdout.flush()
            os.dup2(output.fileno(), 1)
