"""The interface of a feed, and the buffer that a spec describes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import ColumnBuffer, Drawn, NotEnoughRows, middleware
from paceline.envs.user_code import build
from paceline.learners.updater import Updater
from paceline.spec import Spec
from paceline.spec.sections import Buffer

_VERSION = "train_iter_data_collected"


class Feed(ABC):
    notice = ""
    """What the user should know about how it will behave."""

    def __init__(self, spec: Spec, updater: Updater, rng: np.random.Generator) -> None:
        self.spec, self.updater, self.rng = spec, updater, rng

    @abstractmethod
    def add(self, fragment: Fragment) -> None: ...

    @abstractmethod
    def train(self, env_steps: int) -> bool:
        """Make the updates that are due. Return False if the iteration needs more data before it can end."""

    def buffer_stats(self) -> dict[str, Any] | None:
        return None

    def state_dict(self) -> Any:
        """Return what the feed holds between rounds, or None if nothing."""
        return None

    def load_state_dict(self, state: Any) -> None:  # noqa: B027
        pass

    def close(self) -> None:  # noqa: B027
        pass


class VersionedBuffer:
    """The spec's buffer and middleware. Where rows can go stale, it stamps them with their policy's version."""

    def __init__(
        self, settings: Buffer, rows: int, seed: int, versioned: bool = False, device: str | None = None
    ) -> None:
        self.rows = ColumnBuffer(rows, seed, device)
        for stage in settings.middleware:
            name = "PriorityExperienceReplay" if stage.name == "priority" else stage.name
            self.rows.use(build(stage.custom) if stage.custom else getattr(middleware, name)(**stage.settings))
        self._expires = settings.uses("staleness_check")
        self._versioned = versioned or self._expires

    def add(self, fragment: Fragment) -> None:
        if fragment.batch is None:
            return
        meta: dict[str, Any] = {_VERSION: fragment.version} if self._versioned else {}
        if fragment.priorities is not None:
            meta["priority"] = fragment.priorities
        self.rows.extend(fragment.batch, meta or None)

    def draw(self, size: int, version: int, replace: bool, at_most: bool = False) -> Drawn:
        """Return rows for the learner at `version`, with their importance `weights` and `lag` where those apply."""
        options: dict[str, Any] = {"train_iter_sample_data": version} if self._expires else {}
        drawn = self.rows.sample(size, replace=replace, ignore_insufficient=at_most, **options)
        if not len(drawn):
            raise NotEnoughRows("the buffer is empty")
        if "priority_IS" in drawn.meta:
            drawn.data.update(weights=drawn.meta["priority_IS"])
        if self._versioned:
            drawn.data.update(lag=version - drawn.meta[_VERSION])
        return drawn

    def prioritise(self, index: np.ndarray, errors: np.ndarray) -> None:
        self.rows.update(index, meta={"priority": errors})
