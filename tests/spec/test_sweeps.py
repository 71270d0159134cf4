import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.spec import SpecError, parse_spec
from paceline.spec.sections import Stop
from paceline.spec.sweeps import Distribution, Halving, Search, points

DQN = {"algorithm": "dqn", "env": "CartPole-v1"}
RATE = {"params.learning_rate": {"log_uniform": ["1e-5", 1e-2]}}
RUNG = {"env_steps": 10}


def drawn(sweep, **search):
    return [run.point for run in parse_spec(DQN | {"sweep": sweep, "search": search}).runs()]


def test_each_sample_is_tried_at_each_point_of_the_grid_with_each_seed():
    sweep = RATE | {"params.n_step": [1, 3]}
    spec = parse_spec(DQN | {"sweep": sweep, "search": {"samples": 3}, "seeds": [4, 5]})
    runs = [(run.params.learning_rate.start, run.params.n_step, run.seed) for run in spec.runs()]
    assert len(set(runs)) == 12 and len({rate for rate, *_ in runs}) == 3
    assert spec.runs()[0].point == {"params.learning_rate": runs[0][0], "params.n_step": 1}
    assert [run.document() for run in parse_spec(spec.document()).runs()] == [run.document() for run in spec.runs()]


def test_the_seed_fixes_the_draws_and_more_samples_or_keys_leave_the_earlier_ones():
    rates = [point["params.learning_rate"] for point in drawn(RATE, samples=3)]
    wider = drawn({"params.gamma": {"uniform": [0.9, 1]}} | RATE, samples=5)
    assert [point["params.learning_rate"] for point in wider[:3]] == rates
    assert drawn(RATE, samples=3, seed=1) != drawn(RATE, samples=3)


def test_no_setting_is_drawn_twice():
    values = [point["params.n_step"] for point in drawn({"params.n_step": {"integer": [1, 3]}}, samples=10)]
    assert sorted(values) == [1, 2, 3]


@pytest.mark.parametrize(
    ("kind", "quarter"),
    [
        ({"uniform": [2, 6]}, lambda x: int(x - 2)),
        ({"log_uniform": [1, 10**4]}, lambda x: int(math.log10(x))),
        ({"integer": [-1, 2]}, lambda x: x + 1),
        ({"choice": list("abcd")}, "abcd".index),
    ],
)
def test_each_quarter_of_a_distribution_is_as_likely(kind, quarter):
    values = [Distribution.model_validate(kind).draw((i + 0.5) / 100) for i in range(100)]
    assert Counter(map(quarter, values)) == dict.fromkeys(range(4), 25)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(["uniform", "log_uniform"]),
    st.lists(st.floats(1e-300, 1e300), min_size=2, max_size=2, unique=True).map(sorted),
)
def test_draws_stay_within_their_bounds(kind, bounds):
    sample = points({"x": Distribution.model_validate({kind: bounds})}, Search(samples=4), None)
    assert all(bounds[0] <= point["x"] <= bounds[1] for point in sample)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": RATE}, "search.samples: is required"),
        ({"sweep": {"seed": [1, 2]}, "search": {"samples": 2}}, "search.samples: has nothing to draw"),
        ({"sweep": {"params.gamma": {"uniform": [1, 0]}}}, "sweep.params.gamma: should be .low, high. with low below"),
        ({"sweep": {"params.gamma": {"uniform": 1}}}, "sweep.params.gamma.uniform: should be .low, high."),
        ({"sweep": {"params.gamma": {"loguniform": [1, 2]}}}, "Did you mean log_uniform"),
        ({"sweep": {"params.gamma": {"log_uniform": [0, 1]}}}, "greater than 0"),
        ({"sweep": {"params.gamma": {"uniform": [2, 3]}}, "search": {"samples": 1}}, "params.gamma: should be less"),
        ({"sweep": RATE, "search": {"samples": 200}, "seeds": [0, 1]}, "makes 400 runs, and the limit is 256"),
        ({"seeds": [0, 1], "search": {"halving": True}}, "search.halving: chooses among the settings"),
        ({"sweep": {"num_envs": [1, 2]}, "search": {"halving": {}}, "stop": {"seconds": 9}}, "needs stop.env_steps"),
        ({"sweep": {"num_envs": [1, 2]}, "search": {"halving": {"first": 10**9}}}, "has no rung before the stop"),
    ],
)
def test_a_bad_sweep_is_refused_by_name(keys, message):
    with pytest.raises(SpecError, match=message):
        parse_spec(DQN | keys)


@pytest.mark.parametrize(
    ("halving", "settings", "counts"),
    [({}, 2, [300]), ({}, 9, [100, 300]), ({}, 27, [33, 100, 300]), ({"first": 200, "factor": 2}, 9, [200, 400, 800])],
)
def test_rungs_lie_a_factor_apart_and_before_the_stop(halving, settings, counts):
    assert Halving(**halving).rungs(Stop(env_steps=900), settings) == [{"env_steps": count} for count in counts]


@pytest.mark.parametrize(
    ("goal", "scores", "kept"),
    [
        ("max", [3, 1, 4, 2], [0, 2]),
        ("min", [3, 1, 4, 2], [1, 3]),
        ("max", [5, 5, 5, 1], [0, 1, 2]),
        ("min", [None, None, 7, None], [2]),
    ],
)
def test_the_best_settings_go_on_with_those_that_tie(goal, scores, kept):
    verdicts = Halving(factor=2, goal=goal).verdicts([{"x": x} for x in range(4)], scores, "score", RUNG)
    assert [run for run, verdict in enumerate(verdicts) if verdict is None] == kept


@pytest.mark.parametrize(
    "more",
    [
        {"sweep": {"params.learning_rate": [{"start": 1, "end": 0, "steps": steps} for steps in (5, 9)]}, "seeds": [3]},
        {"sweep": {"algorithm": ["dqn", "ppo"]}},
        {"sweep": {"env.kwargs.max_episode_steps": [5, 9], "seed": [1, 2]}},
        {"sweep": RATE, "search": {"samples": 2}, "algorithm": "DQN"},
    ],
)
def test_a_resolved_sweep_shows_the_defaults_that_its_runs_share_and_makes_the_same_runs(more):
    spec = parse_spec(DQN | more)
    resolved = spec.resolved()
    assert (resolved["algorithm"], resolved["params"]["gamma"], resolved["checkpoint"]["keep"]) == ("dqn", 0.99, 3)
    assert [run.document() for run in parse_spec(resolved).runs()] == [run.document() for run in spec.runs()]
