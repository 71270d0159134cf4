import socket
import threading

import pytest
import uvicorn
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from paceline.spec import parse_spec
from paceline_server.accounts import roles
from paceline_server.accounts.models import Token, first_account
from paceline_server.asgi import application
from paceline_server.experiments.models import Experiment, Run


@pytest.fixture(scope="session")
def django_db_modify_db_settings(tmp_path_factory):
    # A file, as in a real server: threads that share a database in memory lock each other out.
    if connection.vendor == "sqlite":
        settings.DATABASES["default"]["TEST"]["NAME"] = tmp_path_factory.mktemp("database") / "test.sqlite3"


@pytest.fixture
def owner(db):
    return first_account()


@pytest.fixture
def bearer(owner):
    return {"Authorization": f"Bearer {Token.issue(owner)}"}


@pytest.fixture
def api(bearer):
    return Client(headers=bearer)


@pytest.fixture
def make_user(db):
    def make(name, role="member", run_code=False):
        user = User.objects.create_user(name)
        roles.assign(user, role, run_code)
        return user

    return make


@pytest.fixture
def browser_of():
    def sign_in(user):
        client = Client()
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def member(make_user, browser_of):
    """The browser of a member who may not run code."""
    return browser_of(make_user("member"))


@pytest.fixture
def viewer(make_user, browser_of):
    return browser_of(make_user("viewer", "viewer"))


@pytest.fixture
def queue_run(owner):
    def queue(cpus=1, threads=1):
        spec = parse_spec({"algorithm": "dqn", "env": "CartPole-v1"}).document()
        experiment = Experiment.objects.create(owner=owner, name="test", spec=spec)
        return Run.objects.create(experiment=experiment, name="test", spec=spec, cpus=cpus, threads=threads)

    return queue


@pytest.fixture
def run(queue_run):
    """A run in its first attempt."""
    run = queue_run()
    run.claim()
    return run


@pytest.fixture(autouse=True)
def quick_password_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture(scope="module")
def host():
    """The address of the real ASGI application, under uvicorn in this process."""
    server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield address
        server.should_exit = True
        thread.join()
