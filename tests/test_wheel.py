"""Paceline as a user installs it: from a wheel, away from the checkout, with no Node and only what it asks for."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement

from benchmarks import served
from tests.server.live import SHORT, ended
from tests.throwaway import program

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]


def build_wheel(folder):
    """Build from a copy, because the build replaces the frontend's packages and the bundle."""
    program("npm")
    source, built = folder / "source", shutil.ignore_patterns("__pycache__", "node_modules", "*.tsbuildinfo")
    for name in ("trainer", "server", "frontend"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=built)
    shutil.rmtree(source / "server/paceline_server/dashboard/static/dashboard", ignore_errors=True)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target=wheel"], cwd=source, check=True)
    (wheel,) = source.glob("dist/*.whl")
    return wheel


def lend_requirements(distribution, extras, site, seen):
    """Link what a distribution requires from this environment into another, which saves downloading torch again."""
    for needed in map(Requirement, distribution.requires or []):
        applies = not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ["", *extras])
        if applies and (key := (needed.name, frozenset(needed.extras))) not in seen:
            seen.add(key)
            lent = metadata.distribution(needed.name)
            for top in {file.parts[0] for file in lent.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(lent.locate_file(top))
            lend_requirements(lent, needed.extras, site, seen)


def test_an_installed_wheel_trains_and_serves_the_dashboard(tmp_path, monkeypatch):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", f"--python={home}/bin/python", "install", "--no-deps", "--no-compile"]
    subprocess.run([*pip, build_wheel(tmp_path)], check=True)
    shutil.rmtree(tmp_path / "source")
    site = Path(sysconfig.get_path("purelib", vars={"base": home}))
    lend_requirements(next(metadata.distributions(name="paceline", path=[str(site)])), [], site, set())

    (home / "bin/sh").symlink_to(program("sh"))
    monkeypatch.setattr(served, "PACELINE", str(home / "bin/paceline"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with served.Server(tmp_path / "data", env={"PATH": str(home / "bin")}) as server:
        run = ended(server, server.submit(SHORT))
        assert (run["status"], run["env_steps"]) == ("succeeded", 3000), run["reason"]
        assert server.api.get(f"/runs/{run['id']}/buffer/").is_success
        assert server.api.get("/catalog/").json()["examples"]
        with httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser:
            for page in (server.link, "/admin/dispatch_modes/dispatchmode/add/", "/api/v1/docs/"):
                files = re.findall(r'(?:src|href)="(/static/[^"]+)"', browser.get(page).raise_for_status().text)
                assert any(file.endswith(".js") for file in files)
                assert {browser.get(file).status_code for file in files} == {200}
