"""A run from start to end, as a stream of events."""

import hashlib
import json
import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from paceline.envs import global_generators
from paceline.plan import NO_COMPILER, LanguagePlan, Plan, Resources, plan_run
from paceline.runner.agent_training import AgentTraining
from paceline.runner.checkpointing import CheckpointWriter
from paceline.runner.environment import describe_environment
from paceline.runner.failures import Diverged, explain
from paceline.runner.forking import adapt
from paceline.runner.reporting import Reporter
from paceline.runner.training import Snapshot, Training
from paceline.runner.tuning import tuned_process
from paceline.spec import AnySpec, LanguageSpec, Spec, SpecError
from paceline.spec.events import Checkpoint, Event, Notice, Phase, Result, Status
from paceline.spec.sweeps import Rung, reaches
from paceline.storage.run_folder import RunFolder
from paceline.storage.snapshots import SnapshotKeeper

_MAX_CHECKPOINT_SHARE = 0.05


def run(
    spec: AnySpec,
    out: Path | RunFolder,
    start_from: str | None = None,
    interrupt: threading.Event | None = None,
    plan: Resources | None = None,
    pause_at: Rung | None = None,
) -> Generator[Event, None, None]:
    """Train into `out`. The last event is a `Result`, also if the run fails.

    `start_from` names a checkpoint in `out`, and whatever came after it there is dropped. When `interrupt` is set, or
    at `pause_at`, the run takes a checkpoint and pauses. Older checkpoints are deleted only when the event after a
    `Checkpoint` is asked for, so a caller can first record the new one.
    """
    attempt = _Attempt(spec, out if isinstance(out, RunFolder) else RunFolder(out), interrupt or threading.Event())
    yield Phase(name="starting")
    with ExitStack() as cleanup:
        try:
            yield from attempt.start(cleanup, start_from, plan)
            yield from attempt.train(pause_at)
            result = attempt.result(Status.SUCCEEDED if attempt.finished() else Status.PAUSED)
            attempt.folder.write_result(result)
        except Exception as error:
            result = attempt.fail(error)
    yield result


def choose_device(spec: AnySpec, plan: Resources) -> str:
    if spec.device == "cuda" and spec.workers.learners > 1:
        return "cuda"  # Their group looks for GPUs in the whole cluster.
    if plan.wanted_gpus and torch.cuda.device_count() >= plan.wanted_gpus:
        return "cuda"
    if spec.device == "cuda":
        raise SpecError.at("device", "is cuda, but torch finds no GPU here. Use auto or cpu.")
    return "cpu"


def _training(spec: AnySpec, plan: Resources, device: str, cleanup: ExitStack) -> Training:
    if isinstance(spec, Spec) and isinstance(plan, Plan):
        return AgentTraining(spec, plan, device, cleanup)
    from paceline.runner.language_training import LanguageTraining  # It needs an extra.

    assert isinstance(spec, LanguageSpec) and isinstance(plan, LanguagePlan)
    return LanguageTraining(spec, plan, device, cleanup)


class _Attempt:
    def __init__(self, spec: AnySpec, folder: RunFolder, interrupt: threading.Event) -> None:
        self.spec, self.folder, self._interrupt = spec, folder, interrupt
        self._started = False
        self._seconds = 0.0
        self._checkpoints = self._notices_sent = 0
        self._best_score = -math.inf
        self._saved_steps: int | None = None
        self._unsaved_best: Snapshot | None = None
        stop = spec.stop
        self._limits = [limit or math.inf for limit in (stop.env_steps, stop.iterations, stop.seconds)]

    def start(self, cleanup: ExitStack, start_from: str | None, plan: Resources | None) -> Iterator[Event]:
        spec, plan = self.spec, plan or plan_run(self.spec)
        if (device := choose_device(spec, plan)) == "cuda" and isinstance(plan, Plan):
            # A CUDA graph is captured in moments, with no compiler.
            plan = replace(plan, traced=spec.compile is not False, lacks_compiler=False)
        self._traced = plan.traced
        cleanup.enter_context(self.folder.locked())
        self._writer = cleanup.enter_context(closing(CheckpointWriter(self.folder)))
        cleanup.enter_context(global_generators.preserved())  # The envs seed them, and they are the caller's.
        cleanup.enter_context(tuned_process(plan.threads))
        state, bulk = self.folder.read_checkpoint(start_from) if start_from else (None, None)
        self._saved_steps = state["training"]["env_steps"] if state else None
        if state and isinstance(spec, Spec):
            bulk = adapt(spec, state, bulk)
        self.training = training = _training(spec, plan, device, cleanup)
        if plan.traced:
            yield Phase(name="compiling")
            training.compile()
        training.start(state and state["training"], bulk)
        self._reporter = Reporter(training, state and state["reporter"])
        self._arithmetic = [plan.traced, plan.threads, device]
        self._code = hashlib.sha256(b"".join(plan.code.values())).hexdigest()
        if state:
            if state["code"] != self._code:
                training.diverge("The spec's code files changed before the run went on.")
            self._seconds, self._checkpoints = state["seconds"], state["number"]
            if self.folder.has_best():  # A fork has none at first.
                self._best_score = state["best_score"]
            self._notices_sent = state["notices_sent"]
            if training.updates and state["arithmetic"] != self._arithmetic:
                training.diverge(
                    "The run went on with other compile, thread or device settings, which round otherwise."
                )
        if plan.lacks_compiler:
            training.notify(f"Running eagerly, which is slower. {NO_COMPILER}")
        self.folder.rewind(spec, start_from, self._reporter.last.seq)
        self._snapshots = SnapshotKeeper(self.folder.path, self._reporter.last.seq)
        self.folder.write_environment(describe_environment(device))
        self._started = True
        yield from self._notices()
        if training.pretrained:
            if not state and spec.evaluation.every_steps:
                yield from self._report(evaluating=True)
        elif not state:  # However early the run fails, it has a checkpoint; and a full disk shows at once.
            yield from self._checkpoint()

    def finished(self) -> bool:
        training, (env_steps, iterations, seconds) = self.training, self._limits
        if training.env_steps >= env_steps or training.iterations >= iterations or self._seconds >= seconds:
            return True
        goal = self.spec.stop.episode_return
        return goal is not None and training.return_mean is not None and training.return_mean >= goal

    def train(self, pause_at: Rung | None) -> Iterator[Event]:
        training, reporter, interrupted = self.training, self._reporter, self._interrupt.is_set
        if finished := self.finished():
            return
        yield Phase(name="training")
        evaluate_every = self.spec.evaluation.every_steps or math.inf
        evaluations = training.steps // evaluate_every
        origin = time.perf_counter() - self._seconds
        self._checkpoint_at = self._seconds + self.spec.checkpoint.every_seconds
        at_rung = reaches(training.env_steps, training.iterations, pause_at)
        while not (finished or at_rung or interrupted()):
            training.advance()
            self._seconds = time.perf_counter() - origin
            finished = self.finished()
            at_rung = pause_at is not None and reaches(training.env_steps, training.iterations, pause_at)
            evaluating = training.steps // evaluate_every > evaluations
            if finished or at_rung or evaluating or training.iterations >= reporter.due:
                evaluations = training.steps // evaluate_every
                yield from self._report(evaluating or (finished and evaluate_every < math.inf))
                yield from self._announce_checkpoint()
            if self._seconds >= self._checkpoint_at and not (finished or self._writer.busy):
                # A language model changes all of its bulk in one step, so a fork would double its memory.
                yield from self._checkpoint(wait=training.pretrained)
        yield from self._checkpoint()

    def _report(self, evaluating: bool) -> Iterator[Event]:
        training, diverged = self.training, self._divergence()
        evaluation = self._reporter.evaluate() if evaluating and not diverged else {}
        report, buffer = self._reporter.report(self._seconds, evaluation)
        self.folder.append(report)
        if not (diverged or training.pretrained):
            self._snapshots.offer(report, training.snapshot, last=self.finished())
        yield report
        if diverged:
            raise diverged
        if buffer:
            yield buffer
        if samples := training.samples(report.seq):
            self.folder.append(samples)
            yield samples
        yield from self._notices()
        by_training = not (self.spec.evaluation.every_steps or training.pretrained)
        score = training.return_mean if by_training else evaluation.get(training.score_metric)
        if score is not None and score >= self._best_score:
            self._best_score, self._unsaved_best = score, training.snapshot()

    def _notices(self) -> Iterator[Event]:
        unsent, self._notices_sent = self.training.notices[self._notices_sent :], len(self.training.notices)
        return (Notice(message=message) for message in unsent)

    def _divergence(self) -> Diverged | None:
        if not (source := self.training.divergence()):
            return None
        return Diverged(
            f"Training diverged: {source} became NaN or infinite by env step {self.training.env_steps:,}. "
            "Try a lower params.learning_rate, or smaller rewards."
        )

    def _checkpoint(self, wait: bool = True) -> Iterator[Event]:
        if diverged := self._divergence():
            raise diverged
        training, started = self.training, time.perf_counter()
        self._checkpoints += 1
        state: dict[str, Any] = {
            "number": self._checkpoints,
            "seconds": self._seconds,
            "best_score": self._best_score,
            "notices_sent": self._notices_sent,
            "spec": json.dumps(self.spec.document()),
            "code": self._code,
            "arithmetic": self._arithmetic,
            "training": training.state_dict(),
            "reporter": self._reporter.state_dict(),
        }
        self._save_best()
        label = Checkpoint(
            name=f"{self._checkpoints:06d}",
            seq=self._reporter.last.seq,
            iteration=training.iterations,
            env_steps=training.env_steps,
        )
        self._writer.begin(label, training.snapshot(), state, training.bulk_state(), wait)
        self._checkpoint_began = started
        self._reporter.checkpointed(time.perf_counter() - started)
        yield from self._announce_checkpoint()

    def _announce_checkpoint(self) -> Iterator[Event]:
        """Commit the checkpoint under way, if it has been written. Reports may have followed it meanwhile."""
        if not (label := self._writer.finish()):
            return
        self._saved_steps, cost = label.env_steps, time.perf_counter() - self._checkpoint_began
        self._checkpoint_at = self._seconds + max(self.spec.checkpoint.every_seconds, cost / _MAX_CHECKPOINT_SHARE)
        yield label
        self.folder.prune(self.spec.checkpoint.keep)

    def _save_best(self) -> None:
        if self._unsaved_best:
            self.folder.write_best(self._unsaved_best)
            self._unsaved_best = None

    def result(self, status: Status, reason: str = "") -> Result:
        if not self._started:
            return Result(status=status, reason=reason)
        training = self.training
        return Result(
            status=status,
            reason=reason,
            iterations=training.iterations,
            env_steps=training.env_steps,
            updates=training.updates,
            train_seconds=self._seconds,
            compiled=self._traced,
            weights_sha256="" if status is Status.FAILED else training.weights_sha256(),
            metrics=self._reporter.last.metrics,
            reproducible=training.reproducible,
            notices=training.notices,
        )

    def fail(self, error: Exception) -> Result:
        if not self._started:
            return self.result(Status.FAILED, explain(error, self._saved_steps))
        # Weights that are NaN give actions and priorities that are, and then the env or the buffer takes the blame.
        with suppress(Exception):  # The learners may be what failed.
            error = self._divergence() or error
        result = self.result(Status.FAILED, explain(error, self._saved_steps))
        with suppress(OSError):  # A full disk may be the very reason.
            self._save_best()
            self.folder.write_result(result)
        return result
