"""What each operation of a full `ColumnBuffer` costs as the buffer grows."""

from collections.abc import Iterator
from itertools import count

from benchmarks.data.measuring import Work, print_table, race
from benchmarks.data.transitions import BATCH, full_buffer, one_transition, sample_and_update, transitions
from paceline.data import ColumnBuffer
from paceline.data.middleware import staleness_check, use_time_check

SIZES = {"10k": 10_000, "1M": 1_000_000, "10M": 10_000_000}


def evicting_stale(rows: int, evicted: int) -> Work:
    """Return a step that pushes `evicted` rows, and then a sample that evicts as many."""
    window, batch, clock = rows // evicted - 1, transitions(evicted), count()
    buffer = ColumnBuffer(rows, seed=0)
    buffer.use(staleness_check(max_staleness=window - 1))

    def push() -> int:
        now = next(clock)
        buffer.extend(batch, {"train_iter_data_collected": now})
        return now

    for _ in range(window):
        push()
    return lambda: buffer.sample(BATCH, replace=True, train_iter_sample_data=push())


def operations(rows: int) -> Iterator[tuple[str, Work]]:
    row, few, many = one_transition(), transitions(4), transitions(BATCH)
    buffer = full_buffer(rows)
    yield "Push 1", lambda: buffer.push(row)
    yield "Push 256", lambda: buffer.extend(many)
    yield "Uniform 256", lambda: buffer.sample(BATCH, replace=True)
    yield "Uniform 256, no repeats", lambda: buffer.sample(BATCH)
    yield "Uniform 256 of the newer half", lambda: buffer.sample(BATCH, None, True, slice(rows // 2, None))
    yield "Push 4, uniform 64", lambda: (buffer.extend(few), buffer.sample(64, replace=True))
    yield "Uniform 1, delete it, push 1", lambda: (buffer.delete(buffer.sample(1).index), buffer.push(row))
    buffer.use(use_time_check(max_use=1))
    yield "Use limit: sample and evict 256, push 256", lambda: (buffer.sample(BATCH), buffer.extend(many))
    buffer = full_buffer(rows, prioritised=True)
    yield "Prioritised 256 and update", sample_and_update(buffer)
    replay = sample_and_update(buffer, 64)
    yield "Push 4, prioritised 64 and update", lambda: (buffer.extend(few), replay())
    yield "`stats()`, with priorities", buffer.stats
    for evicted in 256, 2048:
        yield f"Staleness: push {evicted:,}, evict {evicted:,}, uniform 256", evicting_stale(rows, evicted)


def main() -> None:
    costs: dict[str, list[float]] = {}
    for rows in SIZES.values():
        for name, work in operations(rows):
            costs.setdefault(name, []).append(race({name: work})[name])
    print_table(["µs, by rows in the buffer", *SIZES], ([name, *times] for name, times in costs.items()))


if __name__ == "__main__":
    main()
