"""Checks of settings, with errors that name them."""

import math
from numbers import Real
from typing import Any


def positive(value: Any, name: str) -> int:
    """Return a count of 1 or more. A whole float such as 1e6 will do."""
    if not isinstance(value, Real) or not 1 <= float(value) < math.inf or float(value) % 1:
        raise ValueError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return int(float(value))


def within(value: Any, name: str, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}")
    return float(value)


def buffer_or_none(value: Any, keyword: str) -> None:
    """Catch a setting that was passed where a middleware takes its buffer, and so would be ignored."""
    if value is not None and not hasattr(value, "use"):
        raise TypeError(f"the first argument is the buffer, not {value!r}. Did you mean {keyword}={value!r}?")
