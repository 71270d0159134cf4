"""Ape-X's replay: a buffer in shards, each a worker with priorities of its own."""

from collections import Counter, deque
from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import Drawn, NotEnoughRows
from paceline.dispatch import Dispatch, Future, Worker, WorkerGroup, register
from paceline.learners.learner import Learner
from paceline.learners.replay import ReplayLearner
from paceline.loops.feeds.buffered import ReplayRatio
from paceline.loops.feeds.feed import Feed, VersionedBuffer
from paceline.plan import CPUS_PER_WORKER, iteration_steps
from paceline.spec import Spec
from paceline.spec.params import ShardedReplayParams
from paceline.spec.sections import Buffer

_BATCHES_PER_DRAW = 16
"""A call to a shard costs as much as several updates, so it brings this many batches."""
_SUMMED = ("size", "capacity", "bytes", "pushed", "sampled", "push_rate", "sample_rate", "dropped_updates")


class Shard(Worker):
    def __init__(self, settings: Buffer, seed: int) -> None:
        self._buffer = VersionedBuffer(settings, -(-settings.size // self.world_size), seed + self.rank)

    def add(self, fragment: Fragment) -> None:
        self._buffer.add(fragment)

    def draw(self, size: int, version: int) -> Drawn | None:
        try:
            return self._buffer.draw(size, version, replace=True)
        except NotEnoughRows:
            return None

    def prioritise(self, index: np.ndarray, errors: np.ndarray) -> None:
        self._buffer.prioritise(index, errors)

    @register(Dispatch.ONE_TO_ALL)
    def stats(self) -> dict[str, Any]:
        return self._buffer.rows.stats()

    @register(Dispatch.ONE_TO_ALL)
    def state_dict(self) -> Any:
        return self._buffer.rows.state_dict()

    @register(Dispatch.ALL_TO_ALL)
    def load_state_dict(self, state: Any) -> None:
        self._buffer.rows.load_state_dict(state)


class ShardedReplay(Feed):
    """Fragments go to the shards in turn. Draws pick a shard at random, by its size, and then rows by priority."""

    learner: ReplayLearner

    def __init__(self, spec: Spec, learner: Learner, rng: np.random.Generator) -> None:
        super().__init__(spec, learner, rng)
        params = spec.params
        assert isinstance(params, ShardedReplayParams) and spec.buffer
        self._ratio, self._prioritised = ReplayRatio(params), spec.buffer.uses("priority")
        self._fragments = 0
        self._writes: deque[Future] = deque()
        self._shards = WorkerGroup(
            Shard,
            params.replay_shards,
            "ray" if params.remote_shards else "local",
            (spec.buffer, int(rng.integers(2**62))),
            cpus_per_worker=CPUS_PER_WORKER,
            timeout=spec.workers.timeout,
        )

    def add(self, fragment: Fragment) -> None:
        self._write(self._fragments % self._shards.world_size, "add", fragment)
        self._fragments += 1

    def train(self, env_steps: int) -> bool:
        learner, before = self.learner, self.learner.updates
        if (due := self._ratio.due(iteration_steps(self.spec), env_steps)) is None:
            return True
        counts = [min(_BATCHES_PER_DRAW, due - done) for done in range(0, due, _BATCHES_PER_DRAW)]
        ranks = self.rng.integers(self._fragments, size=len(counts)) % self._shards.world_size
        requests = (
            self._shards.submit(rank, "draw", count * learner.rows, learner.updates)
            for rank, count in zip(ranks.tolist(), counts, strict=True)
        )
        request = next(requests, None)
        while request:
            upcoming = next(requests, None)  # Its shard works on it while we learn.
            if drawn := request.result():
                self._learn(request.rank, drawn)
            request = upcoming
        return learner.updates > before

    def _learn(self, rank: int, drawn: Drawn) -> None:
        errors = np.empty(len(drawn), np.float32).reshape(-1, self.learner.rows)
        for position, batch in enumerate(drawn.data.minibatches(self.learner.rows)):
            self.learner.update(batch)
            if self._prioritised:
                errors[position] = self.learner.td_errors()
        if self._prioritised:
            self._write(rank, "prioritise", drawn.index, errors.ravel())

    def _write(self, rank: int, method: str, *args: Any) -> None:
        """Call a shard without waiting, but look at older calls, so that errors show and the backlog is bounded."""
        self._writes.append(self._shards.submit(rank, method, *args))
        if len(self._writes) > 4 * self._shards.world_size:
            self._writes.popleft().result()

    def buffer_stats(self) -> dict[str, Any]:
        """Return the shards' counts added up. The histograms and middleware are the first shard's, scaled to all."""
        shards = self._shards.stats()
        stats = shards[0] | {key: sum(shard[key] for shard in shards) for key in _SUMMED}
        scale = stats["size"] / max(shards[0]["size"], 1)
        for histogram in stats["histograms"].values():
            histogram["counts"] = [round(count * scale) for count in histogram["counts"]]
        return stats | {
            "fill": stats["size"] / stats["capacity"],
            "samples_per_insert": stats["sampled"] / max(stats["pushed"], 1),
            "evictions": dict(sum((Counter(shard["evictions"]) for shard in shards), Counter())),
        }

    def state_dict(self) -> Any:
        return {"shards": self._shards.state_dict(), "credit": self._ratio.credit, "fragments": self._fragments}

    def load_state_dict(self, state: Any) -> None:
        self._shards.load_state_dict(state["shards"])
        self._ratio.credit, self._fragments = state["credit"], state["fragments"]

    def close(self) -> None:
        self._shards.close()
