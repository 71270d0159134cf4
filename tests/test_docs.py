"""Every page of the manual is checked, and its examples are run. `tests/pages.py` says how a page asks for what."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from ruamel.yaml import YAML

from paceline.plan import plan_run
from paceline.spec import Spec, load_spec, read_document
from paceline.spec.defaults import PROFILES
from paceline.spec.language import GRPOParams
from paceline_server.cli import app
from tests.pages import PAGES, ROOT, Page

COMMANDS = typer.main.get_command(app).commands
USUAL_URL = "http://127.0.0.1:8000"
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path.name)


def with_examples(page):
    slow = page.words & {"run", "server", "slow"}
    return pytest.param(page, id=page.path.name, marks=[pytest.mark.slow] if slow else [])


@every_page
def test_links_lead_somewhere(page):
    assert [file.name for file, _ in page.links() if not file.exists()] == []
    inner = [(file, anchor) for file, anchor in page.links() if anchor and file.suffix == ".md"]
    assert [f"{file.name}#{anchor}" for file, anchor in inner if anchor not in Page(file).anchors()] == []


@every_page
def test_commands_and_their_options_exist(page):
    for name, *words in page.commands():
        assert name in COMMANDS
        options = {"--help"} | {option for parameter in COMMANDS[name].params for option in parameter.opts}
        used = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert used <= options or name == "manage", f"paceline {name}"


@every_page
def test_every_block_is_well_formed(page):
    readers = {"python": ast.parse, "json": json.loads, "yaml": YAML(typ="safe").load}
    for block in page.blocks:
        assert {word.partition("=")[0] for word in block.words} <= {"run", "no-run", "file", "server", "slow"}
        readers.get(block.language, str)(block.text)


@pytest.mark.parametrize("page", [with_examples(page) for page in PAGES if page.blocks])
def test_the_examples_run_in_order(page, request, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace, url = {"__name__": "__main__"}, USUAL_URL
    if "server" in page.words:
        server = request.getfixturevalue("server")
        url = server.url
        monkeypatch.setenv("PACELINE_DATA_DIR", str(server.folder))
        monkeypatch.setenv("TOKEN", server.headers["Authorization"].split()[1])
    for block in page.blocks:
        text, place = block.text.replace(USUAL_URL, url).replace(".venv/bin/", ""), f"{page.path}:{block.line}"
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(text)
        if "no-run" in block.words:
            continue
        if block.language == "python" and not block.file:
            exec(compile("\n" * block.line + text, page.path, "exec"), namespace)
        elif block.language == "yaml" and "algorithm" in (document := read_document(text)):
            # A language model's spec is only parsed, because planning it would download the model.
            runs = [run for run in load_spec(block.file or document).runs() if isinstance(run, Spec)]
            assert all(plan_run(run).cpus >= 1 for run in runs[:1]), place
        elif block.is_shell and "run" in block.words:
            done = subprocess.run(["bash", "-euo", "pipefail", "-c", text], capture_output=True, text=True)
            assert done.returncode == 0, f"{place}\n{done.stdout}\n{done.stderr}"


def test_every_command_and_option_is_documented():
    manual = "".join(page.text for page in PAGES)
    assert [name for name in COMMANDS if f"paceline {name}" not in manual] == []
    options = {parameter.opts[0] for command in COMMANDS.values() for parameter in command.params}
    assert [option for option in options if option.startswith("--") and option not in manual] == []


def test_every_setting_is_documented():
    params = {name for profile in PROFILES.values() for name in profile.params.model_fields}
    pages = {"spec.md": Spec.model_fields, "algorithms.md": params, "grpo.md": GRPOParams.model_fields}
    for page, names in pages.items():
        assert [name for name in names if f"`{name}`" not in (ROOT / "docs" / page).read_text()] == []
