"""Timing contenders in turn, and printing the results."""

import importlib.util
import statistics
import sys
from collections.abc import Callable, Iterable, Mapping
from timeit import timeit
from types import ModuleType
from typing import Any

import psutil

Work = Callable[[], Any]
OURS = "Paceline"
_ROUNDS, _ROUND_SECONDS, _BUDGET_SECONDS = 15, 0.01, 1.5


def race(contenders: Mapping[str, Work]) -> dict[str, float]:
    """Return the median µs per call. The contenders take turns, so that a noisy moment slows them all."""
    estimates = {}
    for name, work in contenders.items():
        estimates[name] = timeit(work, number=1)
        if estimates[name] < _BUDGET_SECONDS:
            estimates[name] = timeit(work, number=1)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for done in range(_ROUNDS):
        for name, work in contenders.items():
            if not done or done * estimates[name] < _BUDGET_SECONDS:
                calls = max(1, int(_ROUND_SECONDS / estimates[name]))
                estimates[name] = timeit(work, number=calls) / calls
                times[name].append(estimates[name] * 1e6)
    return {name: statistics.median(rounds) for name, rounds in times.items()}


def verdict(times: Mapping[str, float], target: float) -> list[str]:
    """Return our speed as a multiple of the best peer's, the target, and whether it is met."""
    ratio = min(time for name, time in times.items() if name != OURS) / times[OURS]
    return [f"{figure(ratio)}x", f"{figure(target)}x", "met" if ratio >= target else "missed"]


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    header = list(header)
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(cell if isinstance(cell, str) else figure(cell) for cell in row)} |", flush=True)


def skip_initialisers(*packages: str) -> None:
    """Let a peer's modules be imported without these packages' `__init__`, which would load the whole framework."""
    for name in packages:
        spec = importlib.util.find_spec(name)
        assert spec is not None, f"{name} is not installed"
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = list(spec.submodule_search_locations or ())
