"""Showing a run in a terminal, or to a program."""

import sys
from contextlib import nullcontext
from typing import TextIO

from paceline.cli.text import figures, share_done
from paceline.local import LocalResult, LocalRun
from paceline.spec import Report, Status
from paceline.spec.events import Event, Notice, Phase
from paceline.spec.sweeps import Rung

_REDRAW_SECONDS = 0.25
_LOG_SECONDS = 10.0
_PHASES = {"starting": "starting", "compiling": "compiling (slow only the first time)", "training": "training"}


class Display:
    def __init__(self, output: TextIO) -> None:
        self.output = output

    def train(self, run: LocalRun, pause_at: Rung | None) -> LocalResult:
        return run.train(self.show, pause_at)

    def show(self, event: Event) -> None:
        if isinstance(event, Notice):
            print(event.message, file=sys.stderr)

    def conclude(self, result: LocalResult) -> None:
        if result.reason:
            print(result.reason, file=sys.stderr)


class JsonLines(Display):
    def show(self, event: Event) -> None:
        super().show(event)
        if isinstance(event, Report):
            print(event.model_dump_json(), file=self.output)

    def conclude(self, result: LocalResult) -> None:
        super().conclude(result)
        print(result.model_dump_json(), file=self.output)


class ProgressBar(Display):
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, output: TextIO) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        super().__init__(output)
        console = Console(stderr=True)
        columns = BarColumn(20), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}")
        # Drawn from the training thread: a drawing thread would fight it for the interpreter.
        self._bar = Progress(
            *columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task("", total=1)

    def train(self, run: LocalRun, pause_at: Rung | None) -> LocalResult:
        self._stop, self._shown_at = dict(run.spec.stop), -_LOG_SECONDS
        print(run.spec.name, file=sys.stderr)
        self._bar.reset(self._task, description="")
        with nullcontext() if self._bar.disable else self._bar:
            return super().train(run, pause_at)

    def show(self, event: Event) -> None:
        super().show(event)
        if isinstance(event, Phase):
            self._draw(_PHASES[event.name])
        elif isinstance(event, Report):  # noqa: SIM102
            if event.seconds - self._shown_at >= (_LOG_SECONDS if self._bar.disable else _REDRAW_SECONDS):
                self._shown_at = event.seconds
                done = share_done(self._stop, event.env_steps, event.iteration, event.seconds)
                self._draw(figures(event.env_steps, event.seconds, event.metrics), done)

    def conclude(self, result: LocalResult) -> None:
        super().conclude(result)
        reached = figures(result.env_steps, result.train_seconds, result.metrics)
        print(f"{result.status} after {result.train_seconds:.1f} s: {reached}", file=self.output)
        advice = f". Go on with --out {result.folder} --resume" if result.status is Status.PAUSED else ""
        print(f"Saved in {result.folder}{advice}", file=self.output)

    def _draw(self, text: str, done: float | None = None) -> None:
        if self._bar.disable:
            print(text, file=sys.stderr)
        else:
            self._bar.update(self._task, description=text, completed=done, refresh=True)
