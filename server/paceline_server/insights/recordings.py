"""The videos of a run's snapshots. Each lies in its snapshot's folder, and so goes when that does."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from paceline.storage.snapshots import KeptPolicy

VIDEO = "episode.mp4"
_OUTCOME = "episode.json"
RETRY_SECONDS = 600
"""After this long a failure is forgotten, because somebody may have installed what was missing."""
_MAX_FAILURE_LENGTH = 500


@dataclass(frozen=True)
class Outcome:
    """How filming one snapshot ended."""

    episode_return: float | None = None
    length: int = 0
    failure: str = ""
    of_env: bool = False
    """Whether the failure would befall any of the run's snapshots."""

    def save(self, folder: Path) -> None:
        with suppress(FileNotFoundError):  # The snapshot was dropped meanwhile.
            partial = folder / f"{_OUTCOME}.partial"
            partial.write_text(json.dumps(asdict(self) | {"failure": self.failure[:_MAX_FAILURE_LENGTH]}))
            partial.replace(folder / _OUTCOME)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        try:
            file = folder / _OUTCOME
            outcome, age = cls(**json.loads(file.read_text())), time.time() - file.stat().st_mtime
        except (FileNotFoundError, ValueError):
            return None
        return None if outcome.failure and age > RETRY_SECONDS else outcome


class Recordings:
    """What has become of these snapshots so far. Each list is oldest first."""

    def __init__(self, snapshots: Sequence[KeptPolicy]) -> None:
        outcomes = {kept: outcome for kept in snapshots if (outcome := Outcome.load(kept.folder))}
        self.filmed = [(kept, outcome) for kept, outcome in outcomes.items() if not outcome.failure]
        self.failures = [outcome.failure for outcome in outcomes.values() if outcome.failure]
        hopeless = any(outcome.of_env for outcome in outcomes.values())
        self.waiting = [] if hopeless else [kept for kept in snapshots if kept not in outcomes]
