"""Python's and numpy's global random generators, which many envs draw from in place of their own."""
# ruff: noqa: NPY002

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)


def state() -> Any:
    return random.getstate(), np.random.get_state()


def restore(saved: Any) -> None:
    random.setstate(saved[0])
    np.random.set_state(saved[1])


@contextmanager
def preserved() -> Iterator[None]:
    saved = state()
    try:
        yield
    finally:
        restore(saved)
