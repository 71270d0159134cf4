from functools import partial

import numpy as np
import pytest
from scipy import stats

from paceline.insights.comparison import Entrant, compare
from paceline.insights.intervals import estimate
from paceline.spec import parse_spec

trimmed_mean = partial(stats.trim_mean, proportiontocut=0.25)


def entrant(id, x, values, complete=True, **spec):
    document = parse_spec({"algorithm": "ppo", "env": "CartPole-v1", "seed": id, "name": f"run {id}"} | spec).document()
    return Entrant(id, document, np.array(x, float), np.array(values, float), complete)


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 7, 10, 30])
def test_the_mean_and_its_interval_match_scipy(seeds):
    values = np.random.default_rng(seeds).lognormal(size=(seeds, 4))
    ours = estimate(values)
    np.testing.assert_allclose(ours.iqm, trimmed_mean(values))
    for point, sample in enumerate(values.T):
        theirs = stats.bootstrap([sample], trimmed_mean, method="percentile", n_resamples=20_000, rng=0)
        # Both are random draws: ours must lie where scipy's has between 1.5% and 3.5% beyond it.
        lowest, low, high, highest = np.quantile(theirs.bootstrap_distribution, [0.015, 0.035, 0.965, 0.985])
        assert lowest - 1e-9 <= ours.low[point] <= low + 1e-9
        assert high - 1e-9 <= ours.high[point] <= highest + 1e-9


def test_missing_values_are_left_out_point_by_point():
    nan = np.nan
    ours = estimate(np.array([[1, 1, 1, nan], [2, 5, nan, nan], [3, nan, nan, nan], [100, nan, nan, nan]]))
    np.testing.assert_array_equal(ours.iqm, [2.5, 3, 1, nan])
    np.testing.assert_array_equal([ours.low[1:], ours.high[1:]], [[1, nan, nan], [5, nan, nan]])
    assert ours.counts.tolist() == [4, 2, 1, 0]


def test_the_order_of_the_runs_does_not_matter():
    values = np.random.default_rng(0).normal(size=(9, 5))
    np.testing.assert_array_equal(estimate(values), estimate(values[::-1]))


def test_seeds_are_grouped_and_labelled_by_what_differs():
    runs = [
        entrant(1, [0], [1]),
        entrant(2, [0], [2], params={"learning_rate": 0.01}),
        entrant(3, [0], [3]),
        entrant(4, [0], [4], algorithm="dqn"),
    ]
    comparison = compare("score", runs, 10)
    assert [(group.label, group.runs) for group in comparison.groups] == [
        ("ppo learning_rate=0.001", [1, 3]),
        ("ppo learning_rate=0.01", [2]),
        ("dqn", [4]),
    ]
    differences = {difference.key: difference.values for difference in comparison.differences}
    assert (differences["algorithm"], differences["params.epochs"]) == (["ppo", "ppo", "dqn"], [8, 8, None])
    assert not differences.keys() & {"seed", "name", "env.id"}


def test_a_live_run_counts_only_as_far_as_it_has_come():
    runs = [entrant(1, [0, 40], [0, 40]), entrant(2, [0, 10, 20], [0, np.nan, 40], complete=False)]
    (group,) = compare("score", runs, 5).groups
    assert group.x == [0, 10, 20, 30, 40]
    assert (group.iqm, group.counts) == ([0, 15, 30, 30, 40], [2, 2, 2, 1, 1])
    assert (group.low, group.high) == ([0, 10, 20, None, None], [0, 20, 40, None, None])


def test_a_seed_that_met_its_goal_early_keeps_its_score_while_its_own_group_goes_on():
    runs = [entrant(1, [0, 10], [0, 100]), entrant(2, [0, 20], [0, 20]), entrant(3, [0, 30], [0, 0], algorithm="a2c")]
    first, other = compare("score", runs, 4).groups
    assert (first.iqm, first.x) == ([0, 55, 60, None], other.x)
    assert first.final.model_dump() == {"iqm": 60, "low": 20, "high": 100, "scores": [100, 20], "complete": 2}


def test_runs_with_no_value_yet_give_empty_curves():
    (group,) = compare("score", [entrant(1, [], [], complete=False), entrant(2, [5], [np.nan])], 10).groups
    assert (group.label, group.x, group.final.iqm, group.final.scores) == ("ppo CartPole-v1", [], None, [None, None])
