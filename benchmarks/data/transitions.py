"""The buffer workload: HalfCheetah-shaped transitions of 42 numbers, 165 bytes each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data.measuring import Work
from paceline.data import ColumnBuffer
from paceline.data.middleware import PriorityExperienceReplay

ROW_BYTES = 165
BATCH = 256
PRIORITIES = np.random.default_rng(0).exponential(size=BATCH)


def transitions(count: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(count)
    return {
        "obs": rng.random((count, 17), np.float32),
        "new_obs": rng.random((count, 17), np.float32),
        "actions": rng.random((count, 6), np.float32),
        "rewards": rng.random(count, np.float32),
        "terminateds": rng.random(count) < 0.001,
    }


def one_transition() -> dict[str, Any]:
    return {key: column[0] for key, column in transitions(1).items()}


def fill(extend: Callable[[dict[str, np.ndarray]], Any], rows: int) -> None:
    chunk = transitions(10_000)
    for _ in range(rows // 10_000):
        extend(chunk)


def full_buffer(rows: int, prioritised: bool = False) -> ColumnBuffer:
    buffer = ColumnBuffer(rows, seed=0)
    if prioritised:
        buffer.use(PriorityExperienceReplay())
    fill(buffer.extend, rows)
    return buffer


def sample_and_update(buffer: ColumnBuffer, size: int = BATCH) -> Work:
    priorities = PRIORITIES[:size]
    return lambda: buffer.update(buffer.sample(size, replace=True).index, meta={"priority": priorities})
