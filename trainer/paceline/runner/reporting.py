"""When reports are due, and what is in them."""

import time
from typing import Any

from paceline.runner.training import Training
from paceline.spec.events import BufferStats, Report

_FIRST = Report(seq=0, iteration=0, env_steps=0, updates=0, seconds=0, metrics={})


class Reporter:
    def __init__(self, training: Training, state: Any = None) -> None:
        self._training = training
        self.last = Report.model_validate(state["last"]) if state else _FIRST
        self._collect_seconds = state["collect_seconds"] if state else 0.0
        self._evaluate_seconds = self._checkpoint_seconds = self._latest_evaluation = 0.0
        self._schedule()
        training.loads()  # Starting up and compiling are no part of any report.

    def _schedule(self) -> None:
        # They start close together, so that even a slow env shows a curve soon.
        iteration = self.last.iteration
        self.due = iteration + max(1, min(self._training.report_every, iteration // 4))
        """The iteration after which the next report comes."""

    def evaluate(self) -> dict[str, float]:
        """Evaluate for the report that is about to be made. Its `seconds` are fixed, so the time counts in the next."""
        started = time.perf_counter()
        evaluation = self._training.evaluate()
        if self._training.env_steps:  # Otherwise the clock has not started.
            self._latest_evaluation = time.perf_counter() - started
        return evaluation

    def checkpointed(self, seconds: float) -> None:
        if self._training.env_steps:
            self._checkpoint_seconds += seconds

    def report(self, seconds: float, evaluation: dict[str, float]) -> tuple[Report, BufferStats | None]:
        training, last, elapsed = self._training, self.last, seconds - self.last.seconds
        metrics = training.metrics() | evaluation
        if elapsed:  # A pretrained model is evaluated before the clock starts.
            metrics["time/steps_per_second"] = (training.env_steps - last.env_steps) / elapsed
            metrics["time/updates_per_second"] = (training.updates - last.updates) / elapsed
            metrics |= self._time_shares(elapsed)
        for role, loads in training.loads().items():
            for rank, load in enumerate(loads):
                waiting = {"waiting_seconds": max(elapsed - load["busy_seconds"], 0)}
                metrics |= {f"dispatch/{role}_{rank}/{name}": value for name, value in (load | waiting).items()}
        if buffer := training.buffer_stats():
            metrics |= {f"buffer/{name}": buffer[name] for name in ("size", "fill", "bytes", "samples_per_insert")}
            metrics["buffer/evicted"] = sum(buffer["evictions"].values())

        self._collect_seconds, self._evaluate_seconds = training.collect_seconds, self._latest_evaluation
        self._checkpoint_seconds = self._latest_evaluation = 0.0
        self.last = Report(
            seq=last.seq + 1,
            iteration=training.iterations,
            env_steps=training.env_steps,
            updates=training.updates,
            seconds=seconds,
            metrics=metrics,
        )
        self._schedule()
        return self.last, BufferStats(seq=self.last.seq, **buffer) if buffer else None

    def _time_shares(self, elapsed: float) -> dict[str, float]:
        spent = {
            "collect": self._training.collect_seconds - self._collect_seconds,
            "evaluate": self._evaluate_seconds,
            "checkpoint": self._checkpoint_seconds,
        }
        spent["learn"] = max(elapsed - sum(spent.values()), 0)
        return {f"time/{phase}_share": seconds / elapsed for phase, seconds in spent.items()}

    def state_dict(self) -> Any:
        return {"last": self.last.model_dump(), "collect_seconds": self._collect_seconds}
