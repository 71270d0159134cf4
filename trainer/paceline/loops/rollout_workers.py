"""The two loops, as ways of getting the next fragments from a group of rollout workers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any

from paceline.collectors.collector import Collector, FlatWeights, Fragment
from paceline.dispatch import Future, WorkerDied, WorkerGroup, wait_any
from paceline.plan import CPUS_PER_WORKER, Plan, rollout_length
from paceline.spec import Spec

_MAX_DEATHS_IN_A_ROW = 3


class RolloutWorkers(ABC):
    """A worker that dies is replaced, with new episodes. `on_replaced` is told why."""

    def __init__(self, collector: type[Collector], spec: Spec, plan: Plan, on_replaced: Callable[[str], None]) -> None:
        self.group = WorkerGroup(
            collector,
            max(spec.workers.rollout, 1),
            "ray" if spec.workers.rollout else "local",
            (spec, plan),
            cpus_per_worker=CPUS_PER_WORKER,
            timeout=spec.workers.timeout,
        )
        self.replaced = 0
        self._lives = 0
        self._deaths: Counter[int] = Counter()
        self._on_replaced = on_replaced
        self._fragment_steps = rollout_length(spec) * spec.num_envs
        self._fragments = [0] * self.group.world_size

    @abstractmethod
    def collect(self, weights: FlatWeights, env_steps: int, version: int) -> list[Fragment]:
        """Return the fragments of one round, or none if a worker died."""

    def start(self, state: Any = None) -> bool:
        """Make the envs. Return whether they are as `state` left them."""
        size = self.group.world_size
        if state is None:
            return all(self.group.start([0] * size))
        self.replaced, self._lives = state["replaced"], state["lives"]
        if state["workers"] is not None:
            return all(self.group.start([0] * size, state["workers"]))
        self._lives += 1
        self.group.start([self._lives] * size)
        return False

    def loads(self) -> list[dict[str, float]]:
        """Return each rank's load since the last call. Its rows and tokens are the env steps that it brought."""
        steps = [count * self._fragment_steps for count in self._fragments]
        self._fragments = [0] * len(steps)
        return [load | {"rows": n, "tokens": n} for load, n in zip(self.group.loads(), steps, strict=True)]

    def state_dict(self) -> Any:
        return {"replaced": self.replaced, "lives": self._lives, "workers": self._worker_states()}

    def _worker_states(self) -> Any:
        return None

    def _replace(self, death: WorkerDied) -> None:
        self._deaths[death.rank] += 1
        if self._deaths[death.rank] >= _MAX_DEATHS_IN_A_ROW:
            raise WorkerDied(death.rank, f"died {_MAX_DEATHS_IN_A_ROW} times in a row. Last, it {death.reason}")
        self.replaced += 1
        self._lives += 1
        self.group.replace(death.rank)
        self._on_replaced(f"Rollout worker {death.rank} was replaced: it {death.reason}")
        self.group.submit(death.rank, "start", self._lives)


class Synchronous(RolloutWorkers):
    """All workers play with the newest weights while the learner waits."""

    def collect(self, weights: FlatWeights, env_steps: int, version: int) -> list[Fragment]:
        try:
            fragments = self.group.collect(weights, env_steps, version)
        except WorkerDied as death:
            self._replace(death)
            return []
        self._deaths.clear()
        for rank in range(len(fragments)):
            self._fragments[rank] += 1
        return fragments

    def _worker_states(self) -> Any:
        try:
            return self.group.state_dict()
        except WorkerDied:  # The next round replaces it.
            return None


class Asynchronous(RolloutWorkers):
    """Each worker has one call in flight, and is sent off again before the learner turns to what it brought."""

    def __init__(self, collector: type[Collector], spec: Spec, plan: Plan, on_replaced: Callable[[str], None]) -> None:
        super().__init__(collector, spec, plan, on_replaced)
        self._calls: dict[int, Future] = {}

    def collect(self, weights: FlatWeights, env_steps: int, version: int) -> list[Fragment]:
        def send(rank: int) -> None:
            self._calls[rank] = self.group.submit(rank, "collect", weights, env_steps, version)

        if not self._calls:
            for rank in range(self.group.world_size):
                send(rank)
        call = wait_any(self._calls.values())
        try:
            fragments = [call.result()]
            self._deaths.pop(call.rank, None)
            self._fragments[call.rank] += 1
        except WorkerDied as death:
            self._replace(death)
            fragments = []
        send(call.rank)
        return fragments
