"""Writing checkpoints, those with a large buffer while training goes on."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from paceline.data import arrays
from paceline.runner import forked
from paceline.runner.training import Snapshot
from paceline.spec.events import Checkpoint
from paceline.storage.run_folder import RunFolder

LARGE_BYTES = 64 << 20


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, dict | list | tuple):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(branch)
    else:
        yield tree


def _suits_a_fork(bulk: Any) -> bool:
    parts = list(_leaves(bulk))
    large = sum(part.nbytes for part in parts if isinstance(part, np.ndarray)) >= LARGE_BYTES
    return forked.POSSIBLE and large and not any(map(arrays.is_tensor, parts))


class CheckpointWriter:
    """Has at most one checkpoint under way. `close` drops that one."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._label: Checkpoint | None = None
        self._child: forked.Forked | None = None
        self._may_fork = True

    @property
    def busy(self) -> bool:
        return self._label is not None

    def begin(self, label: Checkpoint, snapshot: Snapshot, state: dict[str, Any], bulk: Any, wait: bool) -> None:
        self.close()
        self._label = label
        self._folder.stage_checkpoint(label, snapshot, state)
        write_buffer = partial(self._folder.stage_buffer, label, bulk)
        if self._may_fork and not wait and _suits_a_fork(bulk):
            with suppress(OSError):  # The kernel may refuse to promise that much memory.
                self._child = forked.Forked(write_buffer)
        if bulk is not None and not self._child:
            write_buffer()

    def finish(self) -> Checkpoint | None:
        """Commit the checkpoint under way and return it, if it has been written."""
        if self._child:
            if (succeeded := self._child.succeeded()) is None:
                return None
            self._child = None
            if not succeeded:  # The next is written in this process, where a full disk can say so.
                self._may_fork = False
                self.close()
        if label := self._label:
            self._folder.commit_checkpoint(label)
            self._label = None
        return label

    def close(self) -> None:
        if self._child:
            self._child.abandon()
        if self._label:
            self._folder.discard_checkpoint(self._label)
        self._label = self._child = None
