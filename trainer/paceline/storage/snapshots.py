"""A few of a run's policies, spread over its course, from which videos can be made later.

Each is a folder `snapshots/SEQ-STEPS-ID/` that `load_policy` reads. The ID is random, so that whatever was made from a
snapshot can never be taken for that of another, which a rewound run took at the same step.
"""

import re
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from paceline.spec import Report

_FOLDER = "snapshots"
_NAME = re.compile(r"(\d+)-(\d+)-[0-9a-f]{8}")
_STRETCHES = 8
_MAX_TIME_SHARE = 0.005

Write = Callable[[Path], None]


class KeptPolicy(NamedTuple):
    seq: int
    env_steps: int
    folder: Path


def kept_policies(run_folder: Path) -> list[KeptPolicy]:
    """Return a run's snapshots, oldest first."""
    named = ((_NAME.fullmatch(path.name), path) for path in (run_folder / _FOLDER).glob("*"))
    return sorted(KeptPolicy(int(name[1]), int(name[2]), path) for name, path in named if name)


class SnapshotKeeper:
    """Keeps the first policy of each of at most eight equal stretches of the run so far, and the last policy.

    It starts by dropping those that came after report `seq`.
    """

    def __init__(self, run_folder: Path, seq: int) -> None:
        self._folder, self._kept = run_folder / _FOLDER, kept_policies(run_folder)
        self._not_before = 0.0
        self._keep([kept for kept in self._kept if kept.seq <= seq])

    def offer(self, report: Report, snapshot: Callable[[], Write], last: bool) -> None:
        """Keep the policy of this report if one is due. `snapshot` is called only then."""
        # Stretches double in length as the run goes on, so that its end need not be known.
        stretch = 1 << (report.env_steps // _STRETCHES).bit_length()
        new_stretch = not self._kept or report.env_steps // stretch > self._kept[-1].env_steps // stretch
        if not (last or (new_stretch and report.seconds >= self._not_before)):
            return
        started = time.perf_counter()
        firsts = {kept.env_steps // stretch: kept for kept in reversed(self._kept)}
        self._keep(sorted(firsts.values()))
        with suppress(OSError):  # A run does not fail for want of a video.
            self._write(report, snapshot())
        self._not_before = report.seconds + (time.perf_counter() - started) / _MAX_TIME_SHARE

    def _write(self, report: Report, write: Write) -> None:
        (partial := self._folder / "partial").mkdir(parents=True, exist_ok=True)
        write(partial)
        folder = partial.rename(self._folder / f"{report.seq}-{report.env_steps}-{secrets.token_hex(4)}")
        self._kept.append(KeptPolicy(report.seq, report.env_steps, folder))

    def _keep(self, wanted: list[KeptPolicy]) -> None:
        for kept in set(self._kept).difference(wanted):
            shutil.rmtree(kept.folder, ignore_errors=True)
        self._kept = wanted
