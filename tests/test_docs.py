import re
from pathlib import Path

import pytest

from paceline.plan import plan_run
from paceline.spec import Spec, parse_spec, read_document
from paceline.spec.defaults import PROFILES

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("text", blocks("README.md", "yaml") + blocks("docs/spec.md", "yaml"))
def test_the_specs_in_the_docs_can_run(text):
    assert plan_run(parse_spec(read_document(text))).cpus >= 1


def test_the_grpo_page_has_a_valid_spec_and_every_setting():
    (text,) = blocks("docs/grpo.md", "yaml")
    names = type(parse_spec(read_document(text)).params).model_fields
    assert [name for name in names if f"`{name}`" not in (ROOT / "docs/grpo.md").read_text()] == []


def test_the_python_example_trains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks("docs/runs.md", "python")
    exec(example, {})
    assert (tmp_path / "runs/cartpole/result.json").exists()


def test_every_setting_is_documented():
    params = {name for profile in PROFILES.values() for name in profile.params.model_fields}
    for page, names in (("spec.md", Spec.model_fields), ("algorithms.md", params)):
        assert [name for name in names if f"`{name}`" not in (ROOT / "docs" / page).read_text()] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
