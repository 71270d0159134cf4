"""Training an agent in an env: a row of the table of algorithms, put together."""

import math
import time
from collections import deque
from contextlib import ExitStack
from statistics import fmean
from typing import Any

import numpy as np

from paceline.algorithms import algorithm_of
from paceline.envs.user_code import import_code
from paceline.learners.updater import Updater
from paceline.loops.normalizer import Normalizer
from paceline.nets.models import build_model
from paceline.plan import Plan, batch_rows
from paceline.policy import Policy
from paceline.runner.evaluation import evaluate
from paceline.runner.training import Snapshot, Training
from paceline.spec import Spec, SpecError
from paceline.spec.params import ReplayParams
from paceline.storage.run_folder import POLICY

EPISODE_WINDOW = 20


class AgentTraining(Training):
    """`cleanup` is given the job of ending the workers."""

    score_metric = "eval/return_mean"
    counters = (*Training.counters, "episode_count")

    def __init__(self, spec: Spec, plan: Plan, device: str, cleanup: ExitStack) -> None:
        super().__init__(plan)
        self.spec, self.plan, self._cleanup = spec, plan, cleanup
        self.episode_count = self._fruitless_steps = 0
        import_code(plan.code)
        self.episodes: deque[tuple[float, int]] = deque(maxlen=EPISODE_WINDOW)

        self._algorithm = algorithm_of(spec)
        self._rng = np.random.default_rng(np.random.SeedSequence(spec.seed, spawn_key=(0,)))
        self.model = build_model(spec, plan.spaces)
        learner, initial = self._algorithm.learner(spec, self.model, self._rng), self.model.layout.initial(self._rng)
        self.updater: Updater
        if spec.workers.learners == 1:
            self.updater = self._algorithm.updater(learner, batch_rows(spec), initial, device)
        else:
            from paceline.loops.learner_group import LearnerGroup  # Not every build of torch has torch.distributed.

            self.updater = LearnerGroup(learner, plan, initial, device)
            cleanup.enter_context(self.updater.group)
        self._normalizer = Normalizer(self.updater)
        self._normalizes = spec.normalize.observations or spec.normalize.rewards

    @property
    def updates(self) -> int:
        return self.updater.updates

    @property
    def steps(self) -> int:
        return self.env_steps

    def compile(self) -> None:
        self.updater.compile()

    def start(self, state: Any = None, bulk: Any = None) -> None:
        self.feed = self._algorithm.feed(self.spec, self.updater, self._rng)
        self._cleanup.callback(self.feed.close)
        self.workers = self._algorithm.loop(self._algorithm.collector, self.spec, self.plan, self.diverge)
        self._cleanup.enter_context(self.workers.group)
        if state:
            self._restore(state, bulk)
        if self.feed.notice:
            self.notify(self.feed.notice)
        exact = self.workers.start(state and state["workers"])
        if self.spec.profile.asynchronous:
            self.diverge(f"{self.spec.algorithm} is asynchronous: its result depends on timing as well as the seed.")
        elif not exact:
            self.diverge("The envs could not be restored exactly, so the run went on with new episodes.")

    def advance(self) -> None:
        updater, started = self.updater, time.perf_counter()
        fragments = self.workers.collect(updater.acting_weights(), self.env_steps, updater.updates)
        self.collect_seconds += time.perf_counter() - started
        if not fragments:
            return
        for fragment in fragments:
            self.env_steps += fragment.env_steps
            self.feed.add(fragment)
            if fragment.episodes:
                self._record(fragment.episodes)
            if self._normalizes:
                self._normalizer.add(fragment)
        updater.advance(self.env_steps)
        if self.feed.train(self.env_steps):
            self.iterations, self._fruitless_steps = self.iterations + 1, 0
        else:
            self._check_progress(sum(fragment.env_steps for fragment in fragments))
        if self._normalizes:  # Only now, so that the update saw observations as the acting policy did.
            self._normalizer.publish()

    def _check_progress(self, steps: int) -> None:
        """Fail if the buffer has been filled twice over, and has still not given a batch."""
        self._fruitless_steps += steps
        waiting = getattr(self.spec.params, "train_every", 0) + getattr(self.spec.params, "n_step", 1) * steps
        if self.spec.buffer and self._fruitless_steps > 2 * (self.spec.buffer.size + waiting + self.updater.rows):
            raise SpecError.at("buffer.middleware", f"gave no batch to learn from in {self._fruitless_steps:,} steps.")

    def _record(self, episodes: list[tuple[int, float, int]]) -> None:
        self.episode_count += len(episodes)
        self.episodes.extend(episode[1:] for episode in episodes[-EPISODE_WINDOW:])
        self._average()

    def _average(self) -> None:
        if len(self.episodes) == EPISODE_WINDOW:
            self.return_mean = sum(total for total, _ in self.episodes) / EPISODE_WINDOW

    def metrics(self) -> dict[str, float | None]:
        params, episodes = self.spec.params, self.episodes
        metrics: dict[str, float | None] = {
            "episode/return_mean": fmean(total for total, _ in episodes) if episodes else None,
            "episode/length_mean": fmean(length for _, length in episodes) if episodes else None,
            "episode/count": self.episode_count,
            **self.updater.metrics(clear=True),
            "optimizer/learning_rate": params.learning_rate.at(self.env_steps),
        }
        if (entropy := metrics.get("policy/entropy")) is not None and not (actions := self.plan.spaces.actions).counts:
            metrics["policy/std"] = math.exp(min(entropy / actions.width, 50)) / math.sqrt(2 * math.pi * math.e)
        if isinstance(params, ReplayParams) and params.exploration:
            metrics["policy/exploration"] = params.exploration.at(self.env_steps)
        if self.spec.workers.rollout:
            metrics["dispatch/workers_replaced"] = self.workers.replaced
        return metrics

    def buffer_stats(self) -> dict[str, Any] | None:
        return self.feed.buffer_stats()

    def _policy(self) -> Policy:
        flat = {group: array.copy() for group, array in self.updater.flat_weights().items()}
        return Policy(self.spec, self.model, self.model.bind(flat))

    def evaluate(self) -> dict[str, float]:
        return evaluate(self._policy())

    def snapshot(self) -> Snapshot:
        policy = self._policy()
        return lambda folder: policy.save(folder / POLICY)

    def divergence(self) -> str | None:
        return self.updater.divergence()

    def weights_sha256(self) -> str:
        return self.updater.weights_sha256()

    def bulk_state(self) -> Any:
        return self.feed.state_dict()

    def loads(self) -> dict[str, list[dict[str, float]]]:
        return {"learner": self.updater.loads(), "rollout": self.workers.loads() if self.spec.workers.rollout else []}

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "episodes": list(self.episodes),
            "rng": self._rng.bit_generator.state,
            "learner": self.updater.state_dict(),
            "normalizer": self._normalizer.state_dict(),
            "workers": self.workers.state_dict(),
        }

    def _restore(self, state: dict[str, Any], feed_state: Any) -> None:
        self.restore_counters(state)
        self.episodes.extend(state["episodes"])
        self._average()
        self._rng.bit_generator.state = state["rng"]
        self.updater.load_state_dict(state["learner"])
        self._normalizer.load_state_dict(state["normalizer"])
        if feed_state is not None:
            self.feed.load_state_dict(feed_state)
        elif self.spec.buffer:
            self.diverge("The checkpoint no longer had its buffer, so the run went on with an empty one.")
