"""A run from start to end, as a stream of events."""

import hashlib
import math
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from paceline.dispatch import WorkerDied, WorkerError
from paceline.envs import global_generators
from paceline.envs.rollout import EnvError
from paceline.plan import NO_COMPILER, LanguagePlan, Plan, Resources, plan_run
from paceline.run_folder import RunFolder
from paceline.runner.agent_training import AgentTraining
from paceline.runner.reporting import Reporter
from paceline.runner.training import Snapshot, Training
from paceline.runner.tuning import tuned_process
from paceline.spec import AnySpec, LanguageSpec, Spec, SpecError
from paceline.spec.events import Checkpoint, Event, Notice, Phase, Result, Status

_MAX_CHECKPOINT_SHARE = 0.05


class Diverged(ArithmeticError):
    pass


def run(
    spec: AnySpec,
    out: Path | RunFolder,
    start_from: str | None = None,
    interrupt: threading.Event | None = None,
    plan: Resources | None = None,
) -> Generator[Event, None, None]:
    """Train into `out`. The last event is a `Result`, also if the run fails.

    `start_from` names a checkpoint in `out`, and whatever came after it there is dropped. When `interrupt` is set, the
    run takes a checkpoint and pauses. Older checkpoints are deleted only when the event after a `Checkpoint` is asked
    for, so a caller can first record the new one.
    """
    attempt = _Attempt(spec, out if isinstance(out, RunFolder) else RunFolder(out), interrupt or threading.Event())
    yield Phase(name="starting")
    with ExitStack() as cleanup:
        try:
            yield from attempt.start(cleanup, start_from, plan)
            yield from attempt.train()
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
        cleanup.enter_context(global_generators.preserved())  # The envs seed them, and they are the caller's.
        cleanup.enter_context(tuned_process(plan.threads))
        state, bulk = self.folder.read_checkpoint(start_from) if start_from else (None, None)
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
            self._seconds, self._checkpoints, self._best_score = state["seconds"], state["number"], state["best_score"]
            self._notices_sent = state["notices_sent"]
            if training.updates and state["arithmetic"] != self._arithmetic:
                training.diverge(
                    "The run went on with other compile, thread or device settings, which round otherwise."
                )
        if plan.lacks_compiler:
            training.notify(f"Running eagerly, which is slower. {NO_COMPILER}")
        self.folder.rewind(spec, start_from, self._reporter.last.seq)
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

    def train(self) -> Iterator[Event]:
        training, reporter, interrupted = self.training, self._reporter, self._interrupt.is_set
        if finished := self.finished():
            return
        yield Phase(name="training")
        evaluate_every = self.spec.evaluation.every_steps or math.inf
        evaluations = training.steps // evaluate_every
        origin = time.perf_counter() - self._seconds
        self._checkpoint_at = self._seconds + self.spec.checkpoint.every_seconds
        while not (finished or interrupted()):
            training.advance()
            self._seconds = time.perf_counter() - origin
            finished = self.finished()
            evaluating = training.steps // evaluate_every > evaluations
            if finished or evaluating or training.iterations >= reporter.due:
                evaluations = training.steps // evaluate_every
                yield from self._report(evaluating or (finished and evaluate_every < math.inf))
            if self._seconds >= self._checkpoint_at and not finished:
                yield from self._checkpoint()
        yield from self._checkpoint()

    def _report(self, evaluating: bool) -> Iterator[Event]:
        training, diverged = self.training, self._divergence()
        evaluation = training.evaluate() if evaluating and not diverged else {}
        report, buffer = self._reporter.report(self._seconds, evaluation)
        self.folder.append(report)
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

    def _checkpoint(self) -> Iterator[Event]:
        if diverged := self._divergence():
            raise diverged
        training, started = self.training, time.perf_counter()
        self._checkpoints += 1
        state: dict[str, Any] = {
            "number": self._checkpoints,
            "seconds": self._seconds,
            "best_score": self._best_score,
            "notices_sent": self._notices_sent,
            "code": self._code,
            "arithmetic": self._arithmetic,
            "training": training.state_dict(),
            "reporter": self._reporter.state_dict(),
        }
        self._save_best()
        name = self.folder.write_checkpoint(self._checkpoints, training.snapshot(), state, training.bulk_state())
        cost = time.perf_counter() - started
        self._checkpoint_at = self._seconds + max(self.spec.checkpoint.every_seconds, cost / _MAX_CHECKPOINT_SHARE)
        yield Checkpoint(
            name=name, seq=self._reporter.last.seq, iteration=training.iterations, env_steps=training.env_steps
        )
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
            return self.result(Status.FAILED, _explain(error))
        # Weights that are NaN give actions and priorities that are, and then the env or the buffer takes the blame.
        with suppress(Exception):  # The learners may be what failed.
            error = self._divergence() or error
        result = self.result(Status.FAILED, _explain(error))
        with suppress(OSError):  # A full disk may be the very reason.
            self._save_best()
            self.folder.write_result(result)
        return result


def _explain(error: BaseException) -> str:
    """Return a line that names the cause, and under it a traceback if that could help."""
    cause = error.cause if isinstance(error, WorkerError) and error.cause else error
    if isinstance(cause, Diverged | EnvError | SpecError | WorkerDied):
        return str(cause)
    details = str(error) if isinstance(error, WorkerError) else "".join(traceback.format_exception(error))
    headline = f"{type(cause).__name__}: {cause}".partition("\n")[0]
    # A file name that could not be decoded holds surrogates, which JSON cannot.
    return f"{headline}\n\n{details.rstrip()}".encode(errors="backslashreplace").decode()
