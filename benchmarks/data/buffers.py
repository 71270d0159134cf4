"""Our buffers against cpprb, Stable-Baselines3, Tianshou and DI-engine, full at a million rows."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import cpprb
from gymnasium.spaces import Box
from stable_baselines3.common.buffers import ReplayBuffer
from tianshou import data as tianshou

from benchmarks.data.measuring import OURS, Work, print_table, race, resident_megabytes, skip_initialisers, verdict
from benchmarks.data.transitions import (
    BATCH,
    PRIORITIES,
    ROW_BYTES,
    fill,
    full_buffer,
    one_transition,
    sample_and_update,
    transitions,
)
from paceline.data import DequeBuffer
from paceline.data.middleware import PriorityExperienceReplay

ROWS = 1_000_000
PUSH, EXTEND, UNIFORM, PRIORITISED = "Push 1", "Push 256", "Uniform 256", "Prioritised 256 and update"
ROW_BY_ROW = "The same, with an `update` call per row"
ROW, MANY = one_transition(), transitions(BATCH)


def ours() -> dict[str, Work]:
    buffer = full_buffer(ROWS)
    return {
        PUSH: lambda: buffer.push(ROW),
        EXTEND: lambda: buffer.extend(MANY),
        UNIFORM: lambda: buffer.sample(BATCH, replace=True),
        PRIORITISED: sample_and_update(full_buffer(ROWS, prioritised=True)),
    }


def with_cpprb() -> dict[str, Work]:
    columns = {key: {"shape": value.shape or 1, "dtype": value.dtype} for key, value in ROW.items()}
    plain, prioritised = cpprb.ReplayBuffer(ROWS, columns), cpprb.PrioritizedReplayBuffer(ROWS, columns)
    fill(lambda chunk: (plain.add(**chunk), prioritised.add(**chunk)), ROWS)
    return {
        PUSH: lambda: plain.add(**ROW),
        EXTEND: lambda: plain.add(**MANY),
        UNIFORM: lambda: plain.sample(BATCH),
        PRIORITISED: lambda: prioritised.update_priorities(prioritised.sample(BATCH)["indexes"], PRIORITIES),
    }


def with_sb3(timeouts: bool) -> dict[str, Work]:
    def filled(envs: int) -> tuple[ReplayBuffer, Work]:
        spaces = Box(0, 1, (17,)), Box(0, 1, (6,))
        buffer = ReplayBuffer(ROWS, *spaces, device="cpu", n_envs=envs, handle_timeout_termination=timeouts)
        step = [*transitions(envs).values(), [{}] * envs]
        while not buffer.full:
            buffer.add(*step)
        return buffer, lambda: buffer.add(*step)

    # SB3 adds one row for each env, so 256 at a time takes a buffer of 256 envs.
    single, push = filled(1)
    return {PUSH: push, EXTEND: filled(BATCH)[1], UNIFORM: lambda: single.sample(BATCH)}


def with_tianshou() -> dict[str, Work]:
    def as_batch(rows: dict[str, Any]) -> tianshou.Batch:
        obs, obs_next, act, rew, done = rows.values()
        return tianshou.Batch(obs=obs, obs_next=obs_next, act=act, rew=rew, terminated=done, truncated=done & False)

    row, many = as_batch(ROW), as_batch(MANY)
    vector = tianshou.VectorReplayBuffer(ROWS, BATCH)
    for _ in range(-(-ROWS // BATCH)):
        vector.add(many)
    plain, prioritised = tianshou.ReplayBuffer(ROWS), tianshou.PrioritizedReplayBuffer(ROWS, alpha=0.6, beta=0.4)
    plain.update(vector)
    prioritised.update(vector)
    return {
        PUSH: lambda: plain.add(row),
        EXTEND: lambda: vector.add(many),
        UNIFORM: lambda: plain.sample(BATCH),
        PRIORITISED: lambda: prioritised.update_weight(prioritised.sample(BATCH)[1], PRIORITIES),
    }


def with_objects(make: Callable[[int], Any], priority: Callable[[Any], Any]) -> dict[str, Work]:
    """DI-engine's buffer and ours are timed on the same calls, but that only ours can update many rows in one."""
    plain, prioritised = make(ROWS), make(ROWS)
    prioritised.use(priority(prioritised))
    rows = [dict(ROW) for _ in range(ROWS)]
    for buffer in plain, prioritised:
        if isinstance(buffer, DequeBuffer):
            buffer.extend(rows)
        else:
            deque(map(buffer.push, rows), 0)

    def replay() -> None:
        for drawn, value in zip(prioritised.sample(BATCH, replace=True), PRIORITIES.tolist(), strict=True):
            drawn.meta["priority"] = value
            prioritised.update(drawn.index, drawn.data, drawn.meta)

    def replay_at_once() -> None:
        prioritised.update(
            [row.index for row in prioritised.sample(BATCH, replace=True)], meta={"priority": PRIORITIES}
        )

    return {
        PUSH: partial(plain.push, ROW),
        UNIFORM: partial(plain.sample, BATCH, replace=True),
        PRIORITISED: replay_at_once if isinstance(prioritised, DequeBuffer) else replay,
        ROW_BY_ROW: replay,
    }


def compare(title: str, contenders: dict[str, dict[str, Work]], targets: dict[str, float]) -> None:
    rows = []
    for operation, target in targets.items():
        times = race({name: work[operation] for name, work in contenders.items() if operation in work})
        rows.append([operation, *(times.get(name, "") for name in contenders), *verdict(times, target)])
    print_table([f"{title}, µs", *contenders, "Speed-up", "Target", ""], rows)


def memory() -> None:
    full_buffer(10_000, prioritised=True)  # Loads numba, which is no part of a buffer's size.
    rows, kept = [], []
    for name, prioritised in ("Uniform", False), ("Prioritised", True):
        before = resident_megabytes()
        kept.append(full_buffer(ROWS, prioritised))
        kept[-1].sample(BATCH, replace=True)
        used = resident_megabytes() - before
        ratio = used * 1e6 / (ROWS * ROW_BYTES)
        rows.append([name, used, f"{ratio:.2f}x", "1.25x", "met" if ratio <= 1.25 else "missed"])
    print_table(["`ColumnBuffer` memory", "Resident MB", "Of the raw 165 MB", "Target", ""], rows)


def columns() -> None:
    peers = {
        "cpprb": with_cpprb(),
        "SB3": with_sb3(True),
        "SB3, no timeouts": with_sb3(False),
        "Tianshou": with_tianshou(),
    }
    compare("`ColumnBuffer`", {OURS: ours(), **peers}, {PUSH: 1, EXTEND: 1, UNIFORM: 2, PRIORITISED: 2})


def objects() -> None:
    skip_initialisers("ding.data")
    from ding.data import buffer as ding
    from ding.data.buffer.middleware import PriorityExperienceReplay as TheirPriority

    compare(
        "`DequeBuffer`",
        {
            OURS: with_objects(DequeBuffer, PriorityExperienceReplay),
            "DI-engine": with_objects(ding.DequeBuffer, TheirPriority),
        },
        {PUSH: 2, UNIFORM: 10, PRIORITISED: 50, ROW_BY_ROW: 50},
    )


if __name__ == "__main__":
    memory()
    columns()
    objects()
