"""Ape-X's replay: a buffer in shards, each a worker with priorities of its own."""

from collections import Counter, deque
from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import Drawn, NotEnoughRows
from paceline.data.statistics import TOP_ROWS
from paceline.dispatch import Dispatch, Future, Worker, WorkerGroup, register
from paceline.envs.user_code import Sources, import_code, imported_code
from paceline.learners.updater import Updater
from paceline.loops.feeds.feed import VersionedBuffer
from paceline.loops.feeds.replay import ReplayFeed
from paceline.plan import CPUS_PER_WORKER
from paceline.spec import Spec
from paceline.spec.params import ShardedReplayParams
from paceline.spec.sections import Buffer

_SUMMED = ("size", "capacity", "bytes", "pushed", "sampled", "push_rate", "sample_rate", "dropped_updates")


class Shard(Worker):
    def __init__(self, settings: Buffer, seed: int, code: Sources) -> None:
        import_code(code)
        self._buffer = VersionedBuffer(settings, -(-settings.size // self.world_size), seed + self.rank)

    def add(self, fragment: Fragment) -> None:
        self._buffer.add(fragment)

    def draw(self, size: int, version: int, reserve: int) -> Drawn | None:
        try:
            enough = self._buffer.rows.count() >= reserve // self.world_size
            return self._buffer.draw(size, version, replace=True) if enough else None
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


class ShardedReplay(ReplayFeed):
    """Fragments go to the shards in turn. Draws pick a shard at random, by its size, and then rows by priority."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        super().__init__(spec, updater, rng)
        params = spec.params
        assert isinstance(params, ShardedReplayParams) and spec.buffer
        self._fragments = 0
        self._writes: deque[Future] = deque()
        self._shards = WorkerGroup(
            Shard,
            params.replay_shards,
            "ray" if params.remote_shards else "local",
            (spec.buffer, int(rng.integers(2**62)), imported_code() if spec.buffer.customs() else {}),
            cpus_per_worker=CPUS_PER_WORKER,
            timeout=spec.workers.timeout,
        )

    def add(self, fragment: Fragment) -> None:
        self._write(self._fragments % self._shards.world_size, "add", fragment)
        self._fragments += 1

    def replay(self, sizes: list[int]) -> None:
        ranks = self.rng.integers(self._fragments, size=len(sizes)) % self._shards.world_size
        requests = (
            self._shards.submit(rank, "draw", size, self.updater.updates, self.reserve)
            for rank, size in zip(ranks.tolist(), sizes, strict=True)
        )
        request = next(requests, None)
        while request:
            upcoming = next(requests, None)  # Its shard works on it while we learn.
            if (drawn := request.result()) and (errors := self.learn(drawn.data, len(drawn))) is not None:
                self._write(request.rank, "prioritise", drawn.index, errors)
            request = upcoming

    def _write(self, rank: int, method: str, *args: Any) -> None:
        """Call a shard without waiting, but look at older calls, so that errors show and the backlog is bounded."""
        self._writes.append(self._shards.submit(rank, method, *args))
        if len(self._writes) > 4 * self._shards.world_size:
            self._writes.popleft().result()

    def buffer_stats(self) -> dict[str, Any]:
        """Return the shards' counts added up, and the top rows of all. Histograms are the first shard's, scaled."""
        shards = self._shards.stats()
        stats = shards[0] | {key: sum(shard[key] for shard in shards) for key in _SUMMED}
        scale = stats["size"] / max(shards[0]["size"], 1)
        for histogram in stats["histograms"].values():
            histogram["counts"] = [round(count * scale) for count in histogram["counts"]]
        stages = [
            same[0] | {key: sum(stage[key] for stage in same) for key in ("admitted", "evicted", "drawable")}
            for same in zip(*(shard["middleware"] for shard in shards), strict=True)
        ]
        # Each shard counts its own rows, so their indices are interleaved to stay distinct.
        rows = [
            row | {"index": row["index"] * len(shards) + rank}
            for rank, shard in enumerate(shards)
            for row in shard["top_rows"]
        ]
        return stats | {
            "middleware": stages,
            "top_rows": sorted(rows, key=lambda row: -row["priority"])[:TOP_ROWS],
            "fill": stats["size"] / stats["capacity"],
            "samples_per_insert": stats["sampled"] / max(stats["pushed"], 1),
            "evictions": dict(sum((Counter(shard["evictions"]) for shard in shards), Counter())),
        }

    def state_dict(self) -> Any:
        return {"shards": self._shards.state_dict(), "credit": self.credit, "fragments": self._fragments}

    def load_state_dict(self, state: Any) -> None:
        self._shards.load_state_dict(state["shards"])
        self.credit, self._fragments = state["credit"], state["fragments"]

    def close(self) -> None:
        self._shards.close()
