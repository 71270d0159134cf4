import os
import shutil
import tempfile

import django
import pytest

from benchmarks.served import Server

# Django is set up here and not by pytest's configuration, so that no test touches the user's own data folder.
DATA_DIR = os.environ["PACELINE_DATA_DIR"] = tempfile.mkdtemp(prefix="paceline-tests-")
os.environ["DJANGO_SETTINGS_MODULE"] = "paceline_server.settings"
django.setup()

pytest_plugins = ["tests.lm.tiny_models"]


def pytest_unconfigure():
    shutil.rmtree(DATA_DIR)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    # Ray's sockets cannot live under paths this long, and the server must cope.
    folder, temp = (tmp_path_factory.mktemp("server") / (letter * 120) for letter in "dt")
    temp.mkdir()
    with Server(folder, env={"TMPDIR": str(temp)}) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """A real `paceline up`. Runs that a test leaves behind are cancelled."""
    yield shared_server
    for run in shared_server.api.get("/runs/").json()["results"]:
        if not run["ended_at"]:
            shared_server.api.post(f"/runs/{run['id']}/cancel/")
