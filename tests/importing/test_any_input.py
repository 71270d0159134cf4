"""Whatever a file holds, the result is a valid spec with a line for each key, or a SpecError."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from paceline.importing import import_config
from paceline.importing.draft import nest
from paceline.importing.rllib import defaults, keys
from paceline.importing.zoo.defaults import DEFAULTS
from paceline.spec import SpecError, parse_spec, read_document

WORDS = ["auto", "lin_0.1", "episode", "relu", "normal", "dict(a=1)", "", "a\nb: #", "1e400", "nan"]
NUMBERS = [None, True, False, -1, 0, 1, 2, 0.5, 1e-320, 1e308, 10**15, 10**400]
VALUES = st.recursive(
    st.sampled_from([*NUMBERS, *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["pi", "vf", "grid_search"]), st.lists(inner, max_size=2), max_size=1)
    ),
    max_leaves=4,
)
QUICK = settings(max_examples=120, deadline=None, derandomize=True, database=None)


def configs(tables, more):
    def of(algorithm):
        names = sorted({*tables[algorithm], *more})
        return st.tuples(st.just(algorithm), st.dictionaries(st.sampled_from(names), VALUES, max_size=2))

    return st.sampled_from(sorted(tables)).flatmap(of)


def check(document, count, **options):
    try:
        imported = import_config(json.dumps(document), drop_unsupported=True, **options)
    except SpecError:
        return
    assert read_document(imported.yaml) == imported.spec
    assert parse_spec(imported.spec).runs()
    assert len(imported.account) >= count


@QUICK
@given(configs(DEFAULTS, ["normalize.norm_obs", "device", "target_kl"]))
def test_rl_zoo(case):
    algorithm, config = case
    config = {key: value for key, value in config.items() if key != "normalize" or "normalize.norm_obs" not in config}
    check({"Pendulum-v1": {"n_timesteps": 10} | nest(config)}, len(config), algorithm=algorithm)


@QUICK
@given(configs(defaults.DEFAULTS, [*keys.FIXED, "horizon", "num_gpus", "num_samples", "env"]))
def test_rllib(case):
    algorithm, config = case
    check({"x": {"run": algorithm, "env": "Pendulum-v1", "config": nest(config)}}, len(config))
