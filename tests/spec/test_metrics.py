import ast
import re
from pathlib import Path

import pytest

import paceline
from paceline.spec import Report
from paceline.spec.defaults import PROFILES
from paceline.spec.metrics import METRICS, glossary, meaning
from tests.tiny_envs import env

ROOT = Path(__file__).parents[2]


def reports_of(spec, out):
    events = []
    assert paceline.train(spec, out, on_event=events.append).status == "succeeded"
    return [event for event in events if isinstance(event, Report)]


def unexplained(reports):
    return {name for report in reports for name in report.metrics if not meaning(name)}


def test_the_page_is_current_and_has_every_metric():
    page = (ROOT / "docs/metrics.md").read_text()
    assert page == glossary() + "\n", "run: python -m paceline.spec.metrics > docs/metrics.md"
    assert all(f"`{name}`" in page for name in METRICS)


def test_every_metric_that_the_source_spells_out_has_a_meaning():
    """This covers those that only some setting brings out."""
    shape = re.compile(rf"({'|'.join({name.partition('/')[0] for name in METRICS})})/[a-z_]+")
    texts = {
        node.value
        for file in (ROOT / "trainer").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and shape.fullmatch(node.value)
    }
    assert len(texts) > 30
    assert {text for text in texts if not meaning(text)} == set()


@pytest.mark.parametrize(
    "algorithm", [pytest.param(name, marks=[pytest.mark.slow] * one.asynchronous) for name, one in PROFILES.items()]
)
def test_every_metric_of_an_agent_has_a_meaning(algorithm, tmp_path):
    profile = PROFILES[algorithm]
    replays = "learning_starts" in profile.params.model_fields
    spec = {
        "algorithm": algorithm,
        "env": env("Match", actions="discrete" if "epsilon" in profile.params.model_fields else "box"),
    }
    spec |= {"params": {"learning_starts": 0} if replays else {"rollout_length": 8}, "network": {"hidden": [8]}}
    spec |= {"compile": False, "evaluation": {"every_steps": 10**6}, "stop": {"iterations": 4}}
    reports = reports_of(spec, tmp_path)
    assert any(name.startswith("loss/") for name in reports[-1].metrics)
    assert unexplained(reports) == set()


def test_every_metric_of_a_language_model_has_a_meaning(grpo, tmp_path):
    reports = reports_of(grpo(params={"kl_coef": 0.1}, evaluation={"every_steps": 1}), tmp_path / "run")
    assert {"eval/reward_mean", "policy/entropy", "policy/lag", "reward/regex"} <= reports[-1].metrics.keys()
    assert unexplained(reports) == set()


def test_reports_say_where_the_time_went(tmp_path):
    spec = {"algorithm": "a2c", "env": "CartPole-v1", "compile": False, "stop": {"iterations": 4}}
    spec |= {"evaluation": {"every_steps": 256}, "checkpoint": {"every_seconds": 0}}
    phases = ["collect", "learn", "evaluate", "checkpoint"]
    shares = [[report.metrics[f"time/{phase}_share"] for phase in phases] for report in reports_of(spec, tmp_path)]
    assert [sum(each) for each in shares] == pytest.approx([1] * 4)
    # The first checkpoint came before the clock started, the second after report 1, and an evaluation in report 2.
    assert [[share > 0 for share in each] for each in shares[:2]] == [[1, 1, 0, 0], [1, 1, 0, 1]]
    assert [each[2] > 0 for each in shares] == [False, False, True, False]
