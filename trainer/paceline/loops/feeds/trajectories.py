"""The feed of the V-trace learners."""

from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import NotEnoughRows
from paceline.learners.updater import Updater
from paceline.loops.feeds.feed import Feed, VersionedBuffer
from paceline.plan import batch_rows, sequence_length
from paceline.spec import Spec


class Trajectories(Feed):
    """A buffer whose rows are whole rollouts. For each row that comes, `max_use` are drawn, or else one."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        super().__init__(spec, updater, rng)
        assert spec.buffer
        length = sequence_length(spec)
        self._rows = batch_rows(spec) // length
        self._buffer = VersionedBuffer(spec.buffer, spec.buffer.size // length, int(rng.integers(2**63)), True)
        self._uses, self._credit = spec.buffer.uses_per_row, 0

    def add(self, fragment: Fragment) -> None:
        self._buffer.add(fragment)
        self._credit += self._uses * self.spec.num_envs

    def train(self, env_steps: int) -> bool:
        before = self.updater.updates
        while self._credit >= self._rows:
            try:
                drawn = self._buffer.draw(self._rows, self.updater.updates, replace=False)
            except NotEnoughRows:
                self._credit = min(self._credit, self._uses * self._buffer.rows.count())
                break
            self.updater.update(drawn.data)
            self._credit -= self._rows
        return self.updater.updates > before

    def buffer_stats(self) -> dict[str, Any]:
        return self._buffer.rows.stats()

    def state_dict(self) -> Any:
        return {"buffer": self._buffer.rows.state_dict(), "credit": self._credit}

    def load_state_dict(self, state: Any) -> None:
        self._buffer.rows.load_state_dict(state["buffer"])
        self._credit = state["credit"]
