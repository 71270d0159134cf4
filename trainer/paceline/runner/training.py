"""An algorithm's parts put together, and how far they have come."""

import time
from collections import deque
from contextlib import ExitStack
from typing import Any

import numpy as np

from paceline.algorithms import ALGORITHMS
from paceline.loops.normalizer import Normalizer
from paceline.nets.models import build_model
from paceline.plan import Plan
from paceline.spec import Spec

EPISODE_WINDOW = 20
_COUNTERS = ("iterations", "env_steps", "episode_count", "collect_seconds", "notices", "reproducible")


class Training:
    """Make one, `compile` it if the plan says so, `start` it, and call `advance` until it is enough."""

    def __init__(self, spec: Spec, plan: Plan, device: str) -> None:
        self.spec, self.plan = spec, plan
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
        self.learner = self._algorithm.learner(spec, self.model, self._rng, device)
        self._normalizer = Normalizer(self.learner)
        self._normalizes = spec.normalize.observations or spec.normalize.rewards

    def start(self, cleanup: ExitStack, state: Any = None, feed_state: Any = None) -> None:
        """Start the workers, afresh or as a checkpoint left them. `cleanup` is given the job of ending them."""
        self.feed = self._algorithm.feed(self.spec, self.learner, self._rng)
        cleanup.callback(self.feed.close)
        self.workers = self._algorithm.loop(self._algorithm.collector, self.spec, self.plan, self.diverge)
        cleanup.callback(self.workers.group.close)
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
        learner, started = self.learner, time.perf_counter()
        fragments = self.workers.collect(learner.flat_weights(), self.env_steps, learner.updates)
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
        learner.advance(self.env_steps)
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

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the feed's state, which can be large and is kept apart."""
        return {name: getattr(self, name) for name in _COUNTERS} | {
            "episodes": list(self.episodes),
            "rng": self._rng.bit_generator.state,
            "learner": self.learner.state_dict(),
            "normalizer": self._normalizer.state_dict(),
            "workers": self.workers.state_dict(),
        }

    def _restore(self, state: dict[str, Any], feed_state: Any) -> None:
        for name in _COUNTERS:
            setattr(self, name, state[name])
        self.episodes.extend(state["episodes"])
        self._average()
        self._rng.bit_generator.state = state["rng"]
        self.learner.load_state_dict(state["learner"])
        self._normalizer.load_state_dict(state["normalizer"])
        if feed_state is not None:
            self.feed.load_state_dict(feed_state)
        elif self.spec.buffer:
            self.diverge("The checkpoint no longer had its buffer, so the run went on with an empty one.")
