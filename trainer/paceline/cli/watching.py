"""Following a server's runs to their end: redrawn on a terminal, a line now and then in a log, or as JSON."""

import json
import math
import sys
import time
from functools import partial
from typing import TYPE_CHECKING

import typer

from paceline.cli import text
from paceline.cli.exits import INTERRUPTED, RUN_FAILED
from paceline.client import Run, ServerUnreachable
from paceline.client.connection import patiently

if TYPE_CHECKING:
    from rich.table import Table

_POLL_SECONDS, _DIAGNOSE_SECONDS, _LOG_SECONDS = 0.3, 5.0, 10.0
_LEVELS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 16


def follow(runs: list[Run], as_json: bool) -> None:
    try:
        _print_json(runs) if as_json else _show(runs)
    except KeyboardInterrupt:
        ids = " ".join(str(run.id) for run in runs if run.active)
        print(f"Training goes on. To stop it: paceline cancel {ids}", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    raise typer.Exit(RUN_FAILED if any(run.status == "failed" for run in runs) else 0)


def _print_json(runs: list[Run]) -> None:
    for run in runs:
        for message in run.messages():
            if message["type"] == "reports":
                print(*map(json.dumps, message["reports"]), sep="\n", flush=True)
            elif message["type"] == "rewind":
                print(json.dumps({"rewind": message["after"]}), flush=True)
        print(json.dumps(run.fields), flush=True)


class _News:
    """Says each thing about one run once."""

    def __init__(self, run: Run, with_progress: bool) -> None:
        self.run, self._with_progress = run, with_progress
        self._said: set[str] = set()
        self._state = ""
        self._logged_at = self._diagnosed_at = -math.inf

    def read(self) -> list[str]:
        run, now = self.run.refresh(), time.monotonic()
        items = {notice: notice for notice in run.notices}
        if run.status == "queued" and run.reason:
            items[run.reason] = run.reason
        if run.seq and (now - self._diagnosed_at >= _DIAGNOSE_SECONDS or not run.active):
            self._diagnosed_at = now
            items |= {one["code"]: f"{one['title']}. {one['evidence']} {one['advice']}" for one in run.diagnoses()}
        lines = [f"Run {run.id}: {text.one_line(item)}" for key, item in items.items() if key not in self._said]
        self._said |= items.keys()
        state, due = text.state(run.fields), run.status == "running" and now - self._logged_at >= _LOG_SECONDS
        if self._with_progress and run.active and (state != self._state or due):
            self._state, self._logged_at = state, now
            lines.append(f"{text.headline(run.fields)}, {_figures(run)}" if run.seq else text.headline(run.fields))
        return lines


def _show(runs: list[Run]) -> None:
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    say = partial(console.print, soft_wrap=True)
    pending = [_News(run, with_progress=not console.is_terminal) for run in runs]
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while pending:
            for news in pending:
                try:
                    lines = news.read()
                except ServerUnreachable:
                    say("The server is away. Waiting for it.")
                    lines = patiently(news.read)
                for line in lines:
                    say(line, style="yellow")
            if pending := [news for news in pending if news.run.active]:
                if console.is_terminal:
                    live.update(_bars([news.run for news in pending]), refresh=True)
                time.sleep(_POLL_SECONDS * math.sqrt(len(pending)))
        live.update("")
    for run in runs:
        print(f"{text.headline(run.fields)} after {run.train_seconds:.1f} s, {_figures(run)}", flush=True)
        if run.reason:
            print(text.printable(run.reason), file=sys.stderr)


def _figures(run: Run) -> str:
    return text.figures(run.env_steps, run.train_seconds, run.metrics)


def _bars(runs: list[Run]) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    grid = Table.grid(padding=(0, 1))
    for run in sorted(runs, key=lambda run: run.status == "queued"):
        done = text.share_done(run.stop, run.env_steps, run.iterations, run.train_seconds)
        bar, state = (
            ProgressBar(1, done, width=10),
            f"{done:.0%}" if run.phase == "training" else text.state(run.fields),
        )
        grid.add_row(str(run.id), bar, state, _sparkline(run.sparkline), _figures(run) if run.seq else "")
    return grid


def _sparkline(scores: list[float]) -> str:
    shown = scores[:: -math.ceil(len(scores) / _SPARKLINE_WIDTH) or 1][::-1]
    low, high = min(shown, default=0), max(shown, default=0)
    return "".join(_LEVELS[round((score - low) / (high - low or 1) * (len(_LEVELS) - 1))] for score in shown)
