"""An algorithm's parts put together, and how far they have come."""

import time
from collections import deque
from contextlib import ExitStack
from typing import Any

import numpy as np

from paceline.algorithms import ALGORITHMS
from paceline.learners.updater import Updater
from paceline.loops.normalizer import Normalizer
from paceline.nets.models import build_model
from paceline.plan import Plan, batch_rows
from paceline.spec import Spec

EPISODE_WINDOW = 20
_COUNTERS = ("iterations", "env_steps", "episode_count", "collect_seconds", "notices", "reproducible")


class Training:
    """Make one, compile its updater if the plan says so, `start` it, and call `advance` until it is enough.

    `cleanup` is given the job of ending the workers.
    """

    def __init__(self, spec: Spec, plan: Plan, device: str, cleanup: ExitStack) -> None:
        self.spec, self.plan, self._cleanup = spec, plan, cleanup
        self.iterations = self.env_steps = self.episode_count = 0
        self.collect_seconds = 0.0
        self.episodes: deque[tuple[float, int]] = deque(maxlen=EPISODE_WINDOW)
        self.return_mean: float | None = None
        """Over a full window of episodes."""
        self.notices: list[str] = []
        self.reproducible = True

        self._algorithm = ALGORITHMS[spec.algorithm]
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

    def start(self, state: Any = None, feed_state: Any = None) -> None:
        """Start the feed and the rollout workers, afresh or as a checkpoint left them."""
        self.feed = self._algorithm.feed(self.spec, self.updater, self._rng)
        self._cleanup.callback(self.feed.close)
        self.workers = self._algorithm.loop(self._algorithm.collector, self.spec, self.plan, self.diverge)
        self._cleanup.enter_context(self.workers.group)
        if state:
            self._restore(state, feed_state)
        exact = self.workers.start(state and state["workers"])
        if self.spec.profile.asynchronous:
            self.diverge(f"{self.spec.algorithm} is asynchronous: its result depends on timing as well as the seed.")
        elif not exact:
            self.diverge("The envs could not be restored exactly, so the run went on with new episodes.")

    def diverge(self, reason: str) -> None:
        """Record why the seed no longer fixes this run's weights."""
        self.reproducible = False
        self.notify(reason)

    def notify(self, message: str) -> None:
        if message not in self.notices:
            self.notices.append(message)

    def advance(self) -> None:
        """Collect once, and learn from it. This ends an iteration unless the feed still lacks data."""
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
        self.iterations += self.feed.train(self.env_steps)
        if self._normalizes:  # Only now, so that the update saw observations as the acting policy did.
            self._normalizer.publish()

    def _record(self, episodes: list[tuple[int, float, int]]) -> None:
        self.episode_count += len(episodes)
        self.episodes.extend(episode[1:] for episode in episodes[-EPISODE_WINDOW:])
        self._average()

    def _average(self) -> None:
        if len(self.episodes) == EPISODE_WINDOW:
            self.return_mean = sum(total for total, _ in self.episodes) / EPISODE_WINDOW

    def loads(self) -> dict[str, list[dict[str, float]]]:
        """Return what each remote worker did since this was last called, by role and rank."""
        return {"learner": self.updater.loads(), "rollout": self.workers.loads() if self.spec.workers.rollout else []}

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the feed's state, which can be large and is kept apart."""
        return {name: getattr(self, name) for name in _COUNTERS} | {
            "episodes": list(self.episodes),
            "rng": self._rng.bit_generator.state,
            "learner": self.updater.state_dict(),
            "normalizer": self._normalizer.state_dict(),
            "workers": self.workers.state_dict(),
        }

    def _restore(self, state: dict[str, Any], feed_state: Any) -> None:
        for name in _COUNTERS:
            setattr(self, name, state[name])
        self.episodes.extend(state["episodes"])
        self._average()
        self._rng.bit_generator.state = state["rng"]
        self.updater.load_state_dict(state["learner"])
        self._normalizer.load_state_dict(state["normalizer"])
        if feed_state is not None:
            self.feed.load_state_dict(feed_state)
        elif self.spec.buffer:
            self.diverge("The checkpoint no longer had its buffer, so the run went on with an empty one.")
