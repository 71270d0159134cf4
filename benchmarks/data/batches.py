"""`SampleBatch` against RLlib's, and the groupwise functions against verl's, at a thousand and a million rows."""

import uuid
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from ray.rllib.policy import sample_batch as rllib

from benchmarks.data.measuring import OURS, Work, print_table, race, skip_initialisers, verdict
from benchmarks.data.transitions import transitions
from paceline import data

Case = tuple[str, str, float, Work, Work]
"""The operation, the peer, the target, our work and theirs."""


def batch_cases(rows: int) -> Iterator[Case]:
    columns = transitions(rows)
    ours, theirs = data.SampleBatch(columns), rllib.SampleBatch(columns)
    middle = slice(rows // 4, rows // 2)
    yield "Slice", "RLlib", 3, lambda: ours[middle], lambda: theirs[middle]

    parts = [part.copy() for part in ours.timeslices(num_slices=64)]
    their_parts: list[Any] = [rllib.SampleBatch(dict(part)) for part in parts]
    arrays = {key: [part[key] for part in parts] for key in columns}

    def concat() -> Any:
        return data.SampleBatch.concat_samples(parts)

    yield "Concat of 64", "numpy", 1 / 1.5, concat, lambda: {k: np.concatenate(v) for k, v in arrays.items()}
    yield "Concat of 64", "RLlib", 1, concat, lambda: rllib.concat_samples(their_parts)

    sequences = columns | {"seq_lens": np.tile([4, 16, 8, 12], rows // 40)}
    yield (
        "`right_zero_pad`",
        "RLlib",
        3,
        lambda: data.SampleBatch(sequences).right_zero_pad(16),
        lambda: rllib.SampleBatch(sequences).right_zero_pad(16),
    )
    count = min(rows, 50_000)
    yield (
        "`rows()`" if count == rows else "`rows()`, first 50,000",
        "RLlib",
        5,
        lambda: deque(islice(ours.rows(), count), 0),
        lambda: deque(islice(theirs.rows(), count), 0),
    )

    def compress(kind: Any) -> Any:
        return kind(columns).compress(bulk=True)

    yield "Bulk compress", "RLlib", 2, lambda: compress(data.SampleBatch), lambda: compress(rllib.SampleBatch)
    packed, their_packed = compress(data.SampleBatch), compress(rllib.SampleBatch)
    yield (
        "Bulk decompress",
        "RLlib",
        2,
        lambda: packed.copy(shallow=True).decompress_if_needed(),
        lambda: their_packed.copy(shallow=True).decompress_if_needed(),
    )


def group_cases(rows: int) -> Iterator[Case]:
    from verl.utils import groupwise as verl

    rng = np.random.default_rng(0)
    prompts = np.array([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(rows // 8)], object)
    labels = rng.permutation(prompts.repeat(8))
    yield "`as_torch_index`", "verl", 3, lambda: data.as_torch_index(labels), lambda: verl.as_torch_index(labels, "cpu")
    scores, ids = torch.from_numpy(rng.random(rows, np.float32)), data.as_torch_index(labels)
    yield (
        "`group_mean_std`",
        "verl",
        1,
        lambda: data.group_mean_std(scores, ids),
        lambda: verl.group_mean_std(scores, ids, device="cpu"),
    )


def results() -> Iterator[list[Any]]:
    for cases in batch_cases, group_cases:
        for rows, label in (1_000, "1k"), (1_000_000, "1M"):
            for operation, peer, target, ours, theirs in cases(rows):
                times = race({OURS: ours, peer: theirs})
                yield [operation, label, times[OURS], peer, times[peer], *verdict(times, target)]


if __name__ == "__main__":
    skip_initialisers("verl", "verl.utils")
    print_table(["Operation", "Rows", "Paceline, µs", "Peer", "Peer, µs", "Speed-up", "Target", ""], results())
