import os
import tempfile
from contextlib import ExitStack

import django
import pytest

from benchmarks.served import Server
from tests import throwaway

CLEAN_UP = ExitStack()

# Django is set up here and not by pytest's configuration, so that no test touches the user's own data or services.
for name in [name for name in os.environ if name.startswith("PACELINE_") and name != "PACELINE_CACHE_DIR"]:
    del os.environ[name]
os.environ["PACELINE_DATA_DIR"] = CLEAN_UP.enter_context(tempfile.TemporaryDirectory(prefix="paceline-tests-"))
os.environ["DJANGO_SETTINGS_MODULE"] = "paceline_server.settings"
if os.environ.get("TEST_ON_POSTGRES"):
    os.environ["PACELINE_DATABASE_URL"] = CLEAN_UP.enter_context(throwaway.postgres())()
django.setup()
os.environ.pop("PACELINE_DATABASE_URL", None)  # A server that a test starts has a database of its own.

pytest_plugins = ["tests.lm.tiny_models"]


def pytest_unconfigure():
    CLEAN_UP.close()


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
