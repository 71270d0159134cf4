"""Feeds that replay single transitions."""

from typing import Any

import numpy as np
import torch

from paceline.collectors.collector import Fragment
from paceline.data import NotEnoughRows, SampleBatch
from paceline.learners.updater import Updater
from paceline.loops.feeds.feed import Feed, VersionedBuffer
from paceline.plan import iteration_steps
from paceline.spec import Spec
from paceline.spec.params import ReplayParams

_BATCHES_PER_DRAW = 16
"""Updates of one round that share a draw, and one write of priorities, which on a GPU means waiting for it."""


class ReplayFeed(Feed):
    """Makes `updates_per_train` updates for each `train_every` env steps, and carries over what is left."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        super().__init__(spec, updater, rng)
        assert isinstance(spec.params, ReplayParams)
        self._params, self._earned = spec.params, iteration_steps(spec) * spec.params.updates_per_train
        self.credit = self.reserve = 0
        params, buffer = spec.params, spec.buffer
        asked = params.batch_size * params.updates_per_train / params.train_every
        if buffer and buffer.uses("use_time_check") and buffer.uses_per_row <= asked:
            # At the full rate the buffer would run dry, and every batch would be the newest few rows.
            self.reserve = min(max(params.learning_starts, params.batch_size), buffer.size // 2)
            self.notice = (
                f"max_use {buffer.uses_per_row} does not allow the {asked:g} draws per row that the params ask for, "
                f"so updates wait while the buffer has fewer than {self.reserve:,} rows."
            )

    def train(self, env_steps: int) -> bool:
        if env_steps < self._params.learning_starts:
            return True
        due, self.credit = divmod(self.credit + self._earned, self._params.train_every)
        before, rows = self.updater.updates, self.updater.rows
        self.replay([rows * min(_BATCHES_PER_DRAW, due - done) for done in range(0, due, _BATCHES_PER_DRAW)])
        return self.updater.updates > before

    def replay(self, sizes: list[int]) -> None:
        """Draw each of these numbers of rows, as far as there are any, and `learn` from them."""
        raise NotImplementedError

    def learn(self, drawn: SampleBatch, size: int) -> np.ndarray | None:
        """Make an update from each batch among `size` rows, and return their TD errors if the buffer wants them."""
        updater = self.updater
        if size == updater.rows:
            errors = updater.update(drawn)
            return None if errors is None else errors.cpu().numpy()
        found = [errors for errors in map(updater.update, drawn.minibatches(updater.rows)) if errors is not None]
        return torch.cat(found).cpu().numpy() if found else None


class Replay(ReplayFeed):
    """One buffer, on the learner's device."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        super().__init__(spec, updater, rng)
        assert spec.buffer
        seed = int(rng.integers(2**63))
        self._buffer = VersionedBuffer(spec.buffer, spec.buffer.size, seed, device=updater.buffer_device)

    def add(self, fragment: Fragment) -> None:
        self._buffer.add(fragment)

    def replay(self, sizes: list[int]) -> None:
        for size in sizes:
            if self.reserve and self._buffer.rows.count() < self.reserve:
                return
            try:
                drawn = self._buffer.draw(size, self.updater.updates, replace=True)
            except NotEnoughRows:  # Middleware evicted them, or the first n-step sums are not complete.
                return
            if (errors := self.learn(drawn.data, size)) is not None:
                self._buffer.prioritise(drawn.index, errors)

    def buffer_stats(self) -> dict[str, Any]:
        return self._buffer.rows.stats()

    def state_dict(self) -> Any:
        return {"buffer": self._buffer.rows.state_dict(), "credit": self.credit}

    def load_state_dict(self, state: Any) -> None:
        self._buffer.rows.load_state_dict(state["buffer"])
        self.credit = state["credit"]
