"""Feeds that learn from one buffer in the learner's process."""

from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import NotEnoughRows
from paceline.learners.learner import Learner
from paceline.learners.replay import ReplayLearner
from paceline.loops.feeds.feed import Feed, VersionedBuffer
from paceline.plan import batch_rows, iteration_steps, sequence_length
from paceline.spec import Spec
from paceline.spec.params import ReplayParams


class ReplayRatio:
    """Turns env steps into updates, `updates_per_train` for each `train_every`, carrying over what is left."""

    def __init__(self, params: ReplayParams) -> None:
        self._params = params
        self.credit = 0

    def due(self, new_steps: int, env_steps: int) -> int | None:
        """Return the number of updates to make now, or None before learning starts."""
        params = self._params
        if env_steps < params.learning_starts:
            return None
        updates, self.credit = divmod(self.credit + new_steps * params.updates_per_train, params.train_every)
        return updates


class Replay(Feed):
    learner: ReplayLearner

    def __init__(self, spec: Spec, learner: Learner, rng: np.random.Generator) -> None:
        super().__init__(spec, learner, rng)
        assert isinstance(spec.params, ReplayParams) and spec.buffer
        self._buffer = VersionedBuffer(spec.buffer, spec.buffer.size, int(rng.integers(2**63)))
        self._ratio, self._round_steps = ReplayRatio(spec.params), iteration_steps(spec)
        self._prioritised = spec.buffer.uses("priority")

    def add(self, fragment: Fragment) -> None:
        self._buffer.add(fragment)

    def train(self, env_steps: int) -> bool:
        learner, buffer = self.learner, self._buffer
        if (due := self._ratio.due(self._round_steps, env_steps)) is None:
            return True
        for done in range(due):
            try:
                drawn = buffer.draw(learner.rows, learner.updates, replace=True)
            except NotEnoughRows:  # Middleware evicted them, or the first n-step sums are not complete.
                return done > 0
            learner.update(drawn.data)
            if self._prioritised:
                buffer.prioritise(drawn.index, learner.td_errors())
        return True

    def buffer_stats(self) -> dict[str, Any]:
        return self._buffer.rows.stats()

    def state_dict(self) -> Any:
        return {"buffer": self._buffer.rows.state_dict(), "credit": self._ratio.credit}

    def load_state_dict(self, state: Any) -> None:
        self._buffer.rows.load_state_dict(state["buffer"])
        self._ratio.credit = state["credit"]


class Trajectories(Feed):
    """A buffer whose rows are whole rollouts. For each row that comes, `max_use` are drawn, or else one."""

    def __init__(self, spec: Spec, learner: Learner, rng: np.random.Generator) -> None:
        super().__init__(spec, learner, rng)
        assert spec.buffer
        length = sequence_length(spec)
        self._rows = batch_rows(spec) // length
        self._buffer = VersionedBuffer(spec.buffer, spec.buffer.size // length, int(rng.integers(2**63)), True)
        limits = [stage.use_time_check.max_use for stage in spec.buffer.middleware if stage.use_time_check]
        self._uses, self._credit = min(limits, default=1), 0

    def add(self, fragment: Fragment) -> None:
        self._buffer.add(fragment)
        self._credit += self._uses * self.spec.num_envs

    def train(self, env_steps: int) -> bool:
        before = self.learner.updates
        while self._credit >= self._rows:
            try:
                drawn = self._buffer.draw(self._rows, self.learner.updates, replace=False)
            except NotEnoughRows:
                self._credit = min(self._credit, self._uses * self._buffer.rows.count())
                break
            self.learner.update(drawn.data)
            self._credit -= self._rows
        return self.learner.updates > before

    def buffer_stats(self) -> dict[str, Any]:
        return self._buffer.rows.stats()

    def state_dict(self) -> Any:
        return {"buffer": self._buffer.rows.state_dict(), "credit": self._credit}

    def load_state_dict(self, state: Any) -> None:
        self._buffer.rows.load_state_dict(state["buffer"])
        self._credit = state["credit"]
