import numpy as np
import pytest

from paceline.dispatch import Recipe, plan


def shares(lengths, world_size, groups=None, **recipe):
    return [rows.tolist() for rows in plan(lengths, groups, world_size, Recipe(**recipe)).indices]


def loads(lengths, world_size, power=1, **recipe):
    return sorted(sum(int(lengths[row]) ** power for row in rows) for rows in shares(lengths, world_size, **recipe))


def test_contiguous_and_round_robin():
    assert shares([1] * 7, 3) == [[0, 1, 2], [3, 4], [5, 6]]
    assert shares([1] * 7, 3, split="round_robin") == [[0, 3, 6], [1, 4], [2, 5]]


def test_groups_stay_whole_and_are_dealt_in_order_of_appearance():
    assert shares([1] * 5, 2, list("zazbb"), split="round_robin", keep_together="group") == [[0, 2, 3, 4], [1]]


def test_balancing_finds_the_split_that_greed_misses():
    # Largest first gives 3 + 2 + 2 against 3 + 2.
    assert loads([3, 3, 2, 2, 2], 2, split="balanced", balance_by="tokens") == [6, 6]


def test_squared_lengths_weigh_a_long_row_more():
    assert loads([4, 2, 2, 2, 2], 2, power=2, split="balanced", balance_by="tokens_squared") == [16, 16]


@pytest.mark.parametrize("count", [128, 1000, 100_000])
@pytest.mark.parametrize(("balance_by", "power"), [("tokens", 1), ("tokens_squared", 2)])
def test_long_tails_balance_within_two_percent_of_the_best_possible(count, balance_by, power):
    lengths = np.random.default_rng(count).lognormal(5, 1, count).astype(int) + 1
    bound = max((lengths**power).sum() / 8, lengths.max() ** power)
    assert loads(lengths, 8, power, split="balanced", balance_by=balance_by)[-1] <= 1.02 * bound


def test_padding_repeats_the_shortest_row_and_the_inverse_skips_it():
    padded = plan([5, 2, 9, 7], None, 3, Recipe(remainder="pad"))
    assert [rows.tolist() for rows in padded.indices] == [[0, 1], [2, 1], [3, 1]]
    assert padded.inverse.tolist() == [0, 1, 2, 4]


def test_micro_batches_keep_to_the_budget_and_every_rank_has_as_many():
    cut = plan([4, 4, 3, 20, 1, 1, 1, 1], None, 2, Recipe(micro_batch_tokens=8)).micro_batches
    assert [[rows.tolist() for rows in rank] for rank in cut] == [[[0, 1], [2], [3]], [[4, 5, 6, 7], [], []]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: shares([1] * 10, 3, remainder="error"), r"10 rows fall on 3 ranks as \[4, 3, 3\]"),
        (lambda: shares([1, -1], 2), "lengths"),
        (lambda: shares([1, np.nan], 2), "lengths"),
        (lambda: shares([1], 0), "world_size"),
        (lambda: shares([1, 1], 2, [0], keep_together="episode"), "a label for each of 2 rows"),
        (lambda: Recipe(remainder="pad", keep_together="group"), "would change the group"),
        (lambda: Recipe(micro_batch_tokens=0), "micro_batch_tokens"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
