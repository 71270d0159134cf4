"""The memory of a million Atari transitions, pushed with whole stacks for `obs` and a 3-step `new_obs`."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from benchmarks.data.measuring import print_table, race, resident_megabytes
from paceline.data import ColumnBuffer

ROWS, ENVS, STACK, STEPS_AHEAD = 1_000_000, 8, 4, 3


def steps() -> Iterator[dict[str, np.ndarray]]:
    """Yield a row for each env. No two frames are alike, which is the worst case."""
    frames = np.random.default_rng(0).integers(0, 256, (ENVS, STACK + STEPS_AHEAD, 84, 84), np.uint8)
    numbers = frames[:, :, 0, :8].view(np.int64)[..., 0]
    rest = {"actions": np.zeros(ENVS, np.int64), "rewards": np.zeros(ENVS, "f4"), "terminateds": np.zeros(ENVS, bool)}
    frames[:] = frames[:, :1]
    for step in count():
        numbers[:] = step + np.arange(STACK + STEPS_AHEAD)
        yield {"obs": frames[:, :STACK], "new_obs": frames[:, STEPS_AHEAD:], **rest}


def main() -> None:
    before, buffer, source = resident_megabytes(), ColumnBuffer(ROWS, seed=0), steps()
    for step in islice(source, ROWS // ENVS + 1000):
        buffer.extend(step)
    used = (resident_megabytes() - before) / 1000
    times = race({"push": lambda: buffer.extend(next(source)), "sample": lambda: buffer.sample(32, replace=True)})
    whole = ROWS * 2 * STACK * 84 * 84 / 1e9
    print_table(
        ["Atari", "Resident GB", "As pushed, GB", "Target, GB", "", "Push 8, µs", "Uniform 32, µs"],
        [["1M transitions", used, whole, 8, "met" if used <= 8 else "missed", *times.values()]],
    )


if __name__ == "__main__":
    main()
