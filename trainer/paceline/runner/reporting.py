"""When reports are due, and what is in them."""

from statistics import fmean
from typing import Any

from paceline.runner.training import Training
from paceline.spec.events import BufferStats, Report
from paceline.spec.params import ReplayParams

_FIRST = Report(seq=0, iteration=0, env_steps=0, updates=0, seconds=0, metrics={})


class Reporter:
    def __init__(self, training: Training, state: Any = None) -> None:
        self._training = training
        self.last = Report.model_validate(state["last"]) if state else _FIRST
        self._collect_seconds = state["collect_seconds"] if state else 0.0
        self._schedule()
        training.loads()  # Starting up and compiling are no part of any report.

    def _schedule(self) -> None:
        # They start close together, so that even a slow env shows a curve soon.
        iteration = self.last.iteration
        self.due = iteration + max(1, min(self._training.plan.report_every, iteration // 4))
        """The iteration after which the next report comes."""

    def report(self, seconds: float, evaluation: dict[str, float]) -> tuple[Report, BufferStats | None]:
        training, last, updater = self._training, self.last, self._training.updater
        params, episodes, elapsed = training.spec.params, training.episodes, seconds - last.seconds
        metrics: dict[str, float | None] = {
            "episode/return_mean": fmean(total for total, _ in episodes) if episodes else None,
            "episode/length_mean": fmean(length for _, length in episodes) if episodes else None,
            "episode/count": training.episode_count,
            **evaluation,
            **updater.metrics(clear=True),
            "optimizer/learning_rate": params.learning_rate.at(training.env_steps),
            "time/steps_per_second": (training.env_steps - last.env_steps) / elapsed,
            "time/updates_per_second": (updater.updates - last.updates) / elapsed,
            "time/collect_share": (training.collect_seconds - self._collect_seconds) / elapsed,
        }
        if isinstance(params, ReplayParams) and params.exploration:
            metrics["policy/exploration"] = params.exploration.at(training.env_steps)
        if training.spec.workers.rollout:
            metrics["dispatch/workers_replaced"] = training.workers.replaced
        for role, loads in training.loads().items():
            for rank, load in enumerate(loads):
                waiting = {"waiting_seconds": max(elapsed - load["busy_seconds"], 0)}
                metrics |= {f"dispatch/{role}_{rank}/{name}": value for name, value in (load | waiting).items()}
        if buffer := training.feed.buffer_stats():
            metrics |= {f"buffer/{name}": buffer[name] for name in ("size", "fill", "bytes", "samples_per_insert")}
            metrics["buffer/evicted"] = sum(buffer["evictions"].values())

        self._collect_seconds = training.collect_seconds
        self.last = Report(
            seq=last.seq + 1,
            iteration=training.iterations,
            env_steps=training.env_steps,
            updates=updater.updates,
            seconds=seconds,
            metrics=metrics,
        )
        self._schedule()
        return self.last, BufferStats(seq=self.last.seq, **buffer) if buffer else None

    def state_dict(self) -> Any:
        return {"last": self.last.model_dump(), "collect_seconds": self._collect_seconds}
