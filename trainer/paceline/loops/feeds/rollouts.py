"""Feeds that learn from each rollout and then drop it."""

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import SampleBatch
from paceline.learners.updater import Updater
from paceline.loops.feeds.feed import Feed
from paceline.plan import batch_rows
from paceline.spec import Spec
from paceline.spec.params import PPOParams


class OnePass(Feed):
    """One update from all that the round brought."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        super().__init__(spec, updater, rng)
        self._batches: list[SampleBatch] = []

    def add(self, fragment: Fragment) -> None:
        assert fragment.batch is not None
        self._batches.append(fragment.batch)

    def train(self, env_steps: int) -> bool:
        batches, self._batches = self._batches, []
        self.learn(batches[0] if len(batches) == 1 else SampleBatch.concat_samples(batches))
        return True

    def learn(self, batch: SampleBatch) -> None:
        self.updater.update(batch)


class ShuffledEpochs(OnePass):
    def learn(self, batch: SampleBatch) -> None:
        assert isinstance(self.spec.params, PPOParams)
        rows = batch_rows(self.spec)
        for _ in range(self.spec.params.epochs):
            for minibatch in batch.minibatches(rows, self.rng if rows < len(batch) else None):
                self.updater.update(minibatch)
