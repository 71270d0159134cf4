import numpy as np
import pytest

from paceline.data.ledger import Ledger


@pytest.mark.parametrize("capacity", [1, 7, 300])
def test_order_and_membership_survive_long_churn(capacity):
    rng, ledger, expected = np.random.default_rng(capacity), Ledger(capacity), []
    for step in range(1500):
        if step < 20 or rng.random() < 0.6:
            added = ledger.add(rng.integers(capacity // 3 + 1) + 1)[1]
            expected = [*expected, *added.tolist()][-capacity:]
        else:
            gone = rng.permutation(np.array(expected, int))[: rng.integers(capacity)]
            ledger.remove(gone % capacity, "test")
            expected = sorted(set(expected) - set(gone))
        start, stop = sorted(rng.integers(len(expected) + 1, size=2))
        assert ledger.index[ledger.ordered(range(start, stop))].tolist() == expected[start:stop]
        assert sorted(ledger.index[ledger.unordered(np.arange(ledger.count))]) == expected


def test_single_rows_and_batches_number_the_ring_alike():
    one_by_one, batched = Ledger(5), Ledger(5)
    for count in 3, 4, 5, 1:
        indices = [one_by_one.index[one_by_one.add_one()] for _ in range(count)]
        assert batched.add(count)[1].tolist() == indices
    assert batched.ages(batched.ordered(range(5))).tolist() == [4, 3, 2, 1, 0]
