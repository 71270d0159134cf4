from collections import Counter
from pathlib import Path

import pytest
from annotated_types import Ge, Gt, Le, Lt

from paceline.lm.builtin_rewards import BUILT_IN
from paceline.plan import plan_run
from paceline.spec import SpecError, load_spec, parse_spec, read_document, spec_schema
from paceline.spec.fields import Section
from paceline.spec.reference import renew

DOCS = Path(__file__).parents[2] / "docs"


def fields(section=Section):
    for kind in section.__subclasses__():
        yield from ((f"{kind.__name__}.{name}", field) for name, field in kind.model_fields.items())
        yield from fields(kind)


@pytest.mark.parametrize("page", ["spec.md", "algorithms.md"])
def test_the_reference_is_current(page):
    text = (DOCS / page).read_text()
    assert "| `learning_rate` |" in text
    assert renew(text) == text, f"Run: python -m paceline.spec.reference docs/{page}"


def test_every_field_has_a_description_for_the_form():
    schema = spec_schema()
    roots = [schema, schema["grpo"], *(entry["params"] for entry in schema["algorithms"].values())]
    sections = [section for root in roots for section in (root, *root["$defs"].values())]
    bare = {
        (s["title"], name)
        for s in sections
        for name, field in s.get("properties", {}).items()
        if "description" not in field
    }
    assert not bare
    assert schema["grpo"]["$defs"]["Reward"]["properties"]["id"]["examples"] == list(BUILT_IN)


def test_no_bound_is_overridden_by_another_of_its_kind():
    counts = {name: Counter(map(type, field.metadata)) for name, field in fields()}
    assert [name for name, kinds in counts.items() if any(kinds[bound] > 1 for bound in (Ge, Gt, Le, Lt))] == []
    with pytest.raises(SpecError, match="num_envs: should be less than or equal to 65536"):
        parse_spec({"algorithm": "ppo", "env": "CartPole-v1", "num_envs": 1e6})


def test_a_number_too_large_for_a_float_is_refused():
    for name in ("learning_rate", "gamma", "epochs"):
        with pytest.raises(SpecError, match=f"params.{name}: should be"):
            parse_spec({"algorithm": "ppo", "env": "CartPole-v1", "params": {name: 10**400}})


def test_keys_may_be_in_any_case_but_an_envs_own_are_left_alone():
    typed = "{Algorithm: DQN, ENV: {Id: A-v0, Kwargs: {N: {M: 1}}}, Buffer: {Middleware: [{Priority: {Alpha: 1}}]}}"
    clean = "{algorithm: dqn, env: {id: A-v0, kwargs: {N: {M: 1}}}, buffer: {middleware: [{priority: {alpha: 1}}]}}"
    spec = load_spec(read_document(typed), {"Env.kwargs.K": 2, "Sweep": {"Params.Gamma": [0.5]}})
    (run,) = spec.runs()
    assert (run.env.kwargs, run.params.gamma) == ({"N": {"M": 1}, "K": 2}, 0.5)
    assert run.buffer == parse_spec(read_document(clean)).buffer
    with pytest.raises(SpecError, match=r"params\.gamma: is given twice"):
        parse_spec({"params": {"gamma": 1, "Gamma": 0}})


def test_an_envs_id_may_be_in_any_case():
    assert plan_run(parse_spec({"algorithm": "ppo", "env": "cartpole-V1"})).spaces.observations.width == 4


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("stop:\n\tseconds: 1", "line 2.*not tabs"),
        ("name: a\nalgorithm:\xa0ppo\nenv: b", "no-break spaces"),
        ("```yaml\nname: a\n```", "Leave out the lines"),
    ],
)
def test_what_cannot_be_seen_in_an_editor_is_pointed_out(text, hint):
    with pytest.raises(SpecError, match=hint):
        read_document(text)
