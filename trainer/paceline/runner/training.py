"""What the runner needs of a kind of training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from paceline.plan import Resources
from paceline.spec.events import Samples

Snapshot = Callable[[Path], None]
"""Writes what was learnt by some moment into a folder."""


class Training(ABC):
    """Make one, `compile` it if the plan says so, `start` it, and call `advance` until it is enough."""

    score_metric: ClassVar[str]
    """The entry of an evaluation by which the best checkpoint is chosen."""
    pretrained: ClassVar[bool] = False
    """Then its starting point is worth evaluating, and not worth saving."""
    counters: ClassVar[tuple[str, ...]] = ("iterations", "env_steps", "collect_seconds", "notices", "reproducible")

    def __init__(self, plan: Resources) -> None:
        self.report_every = plan.report_every
        self.iterations = self.env_steps = 0
        self.collect_seconds = 0.0
        self.return_mean: float | None = None
        """What `stop.episode_return` reads."""
        self.notices: list[str] = []
        self.reproducible = True

    @property
    @abstractmethod
    def updates(self) -> int: ...

    @property
    @abstractmethod
    def steps(self) -> int:
        """The count that schedules and `evaluation.every_steps` go by."""

    def compile(self) -> None:  # noqa: B027
        pass

    @abstractmethod
    def start(self, state: Any = None, bulk: Any = None) -> None:
        """Get ready, afresh or from what `state_dict` and `bulk_state` gave."""

    @abstractmethod
    def advance(self) -> None:
        """Collect once, and learn from it. This ends an iteration unless data is still lacking."""

    @abstractmethod
    def metrics(self) -> dict[str, float | None]:
        """Return the metrics since this was last called."""

    @abstractmethod
    def buffer_stats(self) -> dict[str, Any] | None: ...

    @abstractmethod
    def loads(self) -> dict[str, list[dict[str, float]]]:
        """Return what each worker did since this was last called, by role and rank."""

    def samples(self, seq: int) -> Samples | None:
        """Return examples of what was generated since this was last called."""
        return None

    @abstractmethod
    def evaluate(self) -> dict[str, float]: ...

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def divergence(self) -> str | None:
        """Return the name of whatever is no longer finite."""

    @abstractmethod
    def weights_sha256(self) -> str: ...

    @abstractmethod
    def bulk_state(self) -> Any:
        """Return the state that is too large to keep in any checkpoint but the newest, or None."""

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.counters}

    def restore_counters(self, state: dict[str, Any]) -> None:
        for name in self.counters:
            setattr(self, name, state[name])

    def diverge(self, reason: str) -> None:
        """Record why the seed no longer fixes this run's weights."""
        self.reproducible = False
        self.notify(reason)

    def notify(self, message: str) -> None:
        if message not in self.notices:
            self.notices.append(message)
