"""Both buffers against a plain list, under random operations and random stacks of middleware."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from paceline.data import ColumnBuffer, DequeBuffer, NotEnoughRows
from paceline.data import middleware as mw

MAX_USE, MAX_STALENESS, NEWEST, GROUP_SIZE = 2, 3, 5, 2
MIDDLEWARE = {
    "clone": mw.clone_object,
    "uses": lambda: mw.use_time_check(max_use=MAX_USE),
    "stale": lambda: mw.staleness_check(max_staleness=MAX_STALENESS),
    "range": lambda: mw.sample_range_view(start=-NEWEST),
    "priority": lambda: mw.PriorityExperienceReplay(alpha=1, beta=1),
    "cut": lambda: mw.group_sample(GROUP_SIZE),
    "pad": mw.padding,
}
PRIORITIES = st.sampled_from([0.25, 1.0, 3.0, 40.0])
PICKS = st.lists(st.integers(0, 99), max_size=4)


@dataclass
class Expected:
    index: int
    x: int
    stamp: int
    episode: int
    priority: float
    uses: int = 0


def payload(x):
    return {"x": x, "image": np.full((2, 16, 16), x % 3, np.uint8)}


class BufferMachine(RuleBasedStateMachine):
    kind = None

    @initialize(size=st.sampled_from([1, 2, 5, 9, 70]), names=st.lists(st.sampled_from(list(MIDDLEWARE)), unique=True))
    def start(self, size, names):
        self.size, self.names = size, names
        self.buffer = self.new_buffer()
        self.rows, self.issued = [], []
        self.now = self.dropped = self.next_x = 0

    def new_buffer(self):
        buffer = self.kind(self.size, seed=len(self.names))
        for name in self.names:
            buffer.use(MIDDLEWARE[name]())
        return buffer

    def fresh_x(self):
        self.next_x += 1
        return self.next_x

    def pick(self, picks):
        return [self.issued[-1 - pick % len(self.issued)] for pick in picks if self.issued]

    @rule(count=st.sampled_from([1, 1, 2, 3, 8, 75]), lag=st.integers(0, 4), priority=PRIORITIES, by_view=st.booleans())
    def add(self, count, lag, priority, by_view):
        buffer = self.buffer.view() if by_view else self.buffer
        xs, episode = [self.fresh_x() for _ in range(count)], self.next_x % 3
        meta = {"train_iter_data_collected": self.now - lag, "episode": episode, "priority": priority}
        rows = [payload(x) for x in xs]
        if count == 1:
            pushed = buffer.push(rows[0], meta)
            indices = [pushed.index if self.kind is DequeBuffer else pushed]
        else:
            columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
            indices = buffer.extend(rows if self.kind is DequeBuffer else columns, meta).tolist()
        assert not set(indices) & set(self.issued)
        self.issued += indices
        self.rows += [Expected(i, x, self.now - lag, episode, priority) for i, x in zip(indices, xs, strict=True)]
        self.rows = self.rows[-self.size :]

    @rule(picks=PICKS)
    def delete(self, picks):
        indices = self.pick(picks)
        kept = [row for row in self.rows if row.index not in indices]
        assert self.buffer.delete(indices) == len(self.rows) - len(kept)
        self.rows = kept

    @rule(picks=PICKS, priority=PRIORITIES, lag=st.integers(0, 4))
    def update(self, picks, priority, lag):
        for index in self.pick(picks):
            x, found = self.fresh_x(), [row for row in self.rows if row.index == index]
            meta = {"priority": priority, "train_iter_data_collected": self.now - lag}
            assert self.buffer.update(index, payload(x), meta) == len(found)
            self.dropped += not found
            for row in found:
                row.x, row.priority, row.stamp = x, priority, self.now - lag

    @rule(really=st.integers(0, 3))
    def clear(self, really):
        if not really:
            self.buffer.clear()
            self.rows = []

    @rule(
        size=st.integers(0, 6), replace=st.booleans(), grouped=st.booleans(), wait=st.integers(0, 2), load=st.booleans()
    )
    def sample(self, size, replace, grouped, wait, load):
        self.now += wait
        grouped = grouped or bool({"cut", "pad"} & set(self.names))
        if "stale" in self.names:
            self.rows = [row for row in self.rows if self.now - row.stamp <= MAX_STALENESS]
        candidates = self.rows[-NEWEST:] if "range" in self.names else self.rows
        available = len({row.episode for row in candidates}) if grouped else len(candidates)
        options = {"replace": replace, "groupby": "episode" if grouped else None, "train_iter_sample_data": self.now}
        if size > available and not (replace and available):
            with pytest.raises(NotEnoughRows):
                self.buffer.sample(size, **options)
            return

        twin = self.new_buffer()
        twin.load_state_dict(copy.deepcopy(self.buffer.state_dict()))
        groups = as_groups(self.buffer.sample(size, **options), grouped)
        assert as_groups(twin.sample(size, **options), grouped) == groups
        self.buffer = twin if load else self.buffer

        assert len(groups) == size
        by_index = {row.index: row for row in candidates}
        for group in groups:
            assert all(by_index[index].x == x for index, x, _ in group)
            if grouped:
                self.check_group([by_index[index] for index, _, _ in group], candidates, len(groups[0]))
            elif "priority" in self.names:
                least = min(row.priority for row in self.rows)
                assert group[0][2] == pytest.approx(least / by_index[group[0][0]].priority)
            for index in {index for index, _, _ in group}:
                by_index[index].uses += 1
        firsts = [by_index[group[0][0]] for group in groups]
        assert replace or len({row.episode if grouped else row.index for row in firsts}) == size
        if "uses" in self.names:
            self.rows = [row for row in self.rows if row.uses < MAX_USE]

    def check_group(self, drawn, candidates, first_length):
        whole = [row for row in candidates if row.episode == drawn[0].episode]
        assert all(row in whole for row in drawn)
        if "pad" in self.names:
            assert len(drawn) == first_length
        if "cut" in self.names:
            assert min(GROUP_SIZE, len(whole)) <= len(drawn) <= GROUP_SIZE
        else:
            assert drawn[: len(whole)] == whole

    @invariant()
    def holds_the_rows_of_the_list(self):
        found = list(self.buffer)
        assert [(r.index, r.data["x"], r.meta["priority"]) for r in found] == [
            (r.index, r.x, r.priority) for r in self.rows
        ]
        assert all((row.data["image"] == row.data["x"] % 3).all() for row in found)
        if self.rows:
            assert self.buffer.get(-1).index == self.rows[-1].index
        stats = self.buffer.stats()
        assert stats["size"] == len(self.rows) == stats["pushed"] - sum(stats["evictions"].values())
        assert (stats["pushed"], stats["dropped_updates"]) == (len(self.issued), self.dropped)
        assert all(sum(histogram["counts"]) == len(self.rows) for histogram in stats["histograms"].values())


def as_groups(sample, grouped):
    """Return (index, x, weight) for each row, by group. Without groups, each row is one."""
    if not grouped:
        return [[row] for row in as_triples(sample)]
    return [as_triples(group) for group in (sample if isinstance(sample, list) else sample.groups())]


def as_triples(rows):
    if isinstance(rows, list):
        return [(row.index, row.data["x"], row.meta.get("priority_IS")) for row in rows]
    weights = rows.meta.get("priority_IS", [None] * len(rows))
    return [(index, rows.data["x"][at], weights[at]) for at, index in enumerate(rows.index)]


class DequeMachine(BufferMachine):
    kind = DequeBuffer


class ColumnMachine(BufferMachine):
    kind = ColumnBuffer


TestDequeBuffer, TestColumnBuffer = DequeMachine.TestCase, ColumnMachine.TestCase
TestDequeBuffer.settings = TestColumnBuffer.settings = settings(
    max_examples=60, stateful_step_count=40, deadline=None, derandomize=True, database=None
)
