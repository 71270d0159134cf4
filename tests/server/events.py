"""Events as a trainer would send them."""

from paceline.data import DequeBuffer
from paceline.spec.events import BufferStats, Checkpoint, Report, SampleGroup, Samples


def reports(first, last, **metrics):
    return [
        Report(seq=seq, iteration=seq, env_steps=10 * seq, updates=seq, seconds=seq / 10, metrics=metrics)
        for seq in range(first, last + 1)
    ]


def samples(seq):
    group = SampleGroup(
        prompt=f"at {seq}", completions=["a", "b"], rewards=[1, float("nan")], advantages=[0, 0], held_out=False
    )
    return Samples(seq=seq, groups=[group])


def checkpoint(seq):
    return Checkpoint(name=f"at-{seq}", seq=seq, iteration=seq, env_steps=10 * seq)


def buffer_stats(seq):
    """Those of a buffer with `seq` rows."""
    buffer = DequeBuffer(size=1000)
    for row in range(seq):
        buffer.push(row)
    return BufferStats(seq=seq, **buffer.stats())
