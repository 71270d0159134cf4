"""Runs and figures as text for a terminal."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SCORES = {
    "episode/return_mean": "return",
    "eval/return_mean": "greedy return",
    "reward/mean": "reward",
    "eval/reward_mean": "held-out reward",
}


def printable(text: str) -> str:
    """Disarm the codes with which somebody else's run name or log could steer this terminal."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", re.sub(r"\r\n?", "\n", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def figures(env_steps: int, seconds: float, metrics: Mapping[str, float | None]) -> str:
    scores = {label: metrics.get(name) for name, label in _SCORES.items()}
    parts = [f"{env_steps:,} steps", f"{env_steps / seconds if seconds else 0:,.0f} steps/s"]
    return ", ".join(parts + [f"{name} {number(score)}" for name, score in scores.items() if score is not None])


def share_done(stop: Mapping[str, Any], env_steps: int, iterations: int, seconds: float) -> float:
    pairs = (env_steps, stop["env_steps"]), (iterations, stop["iterations"]), (seconds, stop["seconds"])
    return min(max((done / limit for done, limit in pairs if limit), default=0), 1)


def state(run: Mapping[str, Any]) -> str:
    """Return a server's run's status, or what it is doing if that says more."""
    if run["status"] != "running":
        return str(run["status"])
    if run["cancel_requested"] or run["pause_requested"]:
        return "cancelling" if run["cancel_requested"] else "pausing"
    return run["phase"] if run["phase"] in ("starting", "compiling") else "running"


def headline(run: Mapping[str, Any]) -> str:
    return f"Run {run['id']} ({one_line(run['name'])}): {state(run)}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[str]) -> str:
    """Return plain columns, a row on each line, which suit grep and awk too."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    sides = [">" if title in numeric else "<" for title in header]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()
        for row in (header, *rows)
    )
