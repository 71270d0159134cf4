"""Each kind of visitor on each route. A route that is not listed here fails the first test."""

import json
import re

import pytest
from django.conf import settings
from django.contrib.admindocs.views import simplify_regex
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from paceline_server.accounts.models import Token
from paceline_server.experiments.models import Experiment
from paceline_server.urls import socket_routes

ADMINS = {"admin"}
OWNERS = ADMINS | {"owner"}
MEMBERS = OWNERS | {"member"}
# The viewer once was a member, and in that test it is the viewer who owns the run.
SIGNED_IN = MEMBERS | {"viewer"}
EVERYBODY = SIGNED_IN | {"stranger", "disabled"}

API = "/api/v1/"
RUN_RECORDS = """buffer/ buffer/history/ checkpoints/ diagnoses/ export/<kind>/ files/ files/<path> logs/ metrics/
    reports/ reports.csv samples/ videos/ videos/<name>.mp4"""
READING = """account/ catalog/ cluster/ compare/ dispatch-modes/ dispatch-modes/<pk>/ dispatch-profiles/
    dispatch-profiles/<pk>/ docs/ experiments/ experiments/<pk>/ runs/ runs/<pk>/ runs/export.csv
    schema/ tags/ tokens/"""
OPEN_PAGES = "/ /account /compare /favicon.ico /healthz /identity /login/<secret> /new /runs/<pk> /runs/<pk>/<tab>"

ALLOWED = {
    **{("GET", page): EVERYBODY for page in OPEN_PAGES.split()},
    **{("GET", f"{API}{route}"): SIGNED_IN for route in READING.split()},
    **{("GET", f"{API}runs/<pk>/{route}"): SIGNED_IN for route in RUN_RECORDS.split()},
    ("GET", "/metrics"): SIGNED_IN,
    ("POST", f"{API}account/login/"): EVERYBODY,
    ("DELETE", f"{API}account/"): SIGNED_IN,
    ("POST", f"{API}account/password/"): SIGNED_IN,
    ("POST", f"{API}tokens/"): SIGNED_IN,
    ("DELETE", f"{API}tokens/<pk>/"): SIGNED_IN,
    ("POST", f"{API}experiments/check/"): SIGNED_IN,
    ("POST", f"{API}import/"): SIGNED_IN,
    ("POST", f"{API}experiments/"): MEMBERS,
    ("POST", f"{API}runs/<pk>/fork/"): MEMBERS,
    ("DELETE", f"{API}experiments/<pk>/"): OWNERS,
    ("PATCH", f"{API}runs/<pk>/"): OWNERS,
    ("DELETE", f"{API}runs/<pk>/"): OWNERS,
    **{("POST", f"{API}runs/<pk>/{verb}/"): OWNERS for verb in ("pause", "resume", "cancel")},
}
SOCKETS = {"ws/runs/<int:pk>/": SIGNED_IN}


def routes(patterns=None, prefix=""):
    """Yield the method and path of everything that the server answers."""
    for entry in patterns or get_resolver().url_patterns:
        pattern = prefix + str(entry.pattern).lstrip("^")
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, pattern)
        elif entry.callback.__name__ != "no_such_route":
            path = re.sub(r"<\w+:", "<", simplify_regex(pattern)).replace("<id>", "<pk>")
            view = getattr(entry.callback, "cls", None)
            methods = getattr(entry.callback, "actions", None) or (view().allowed_methods if view else ["GET"])
            yield from ((method.upper(), path) for method in methods if method.upper() not in ("HEAD", "OPTIONS"))


@pytest.fixture
def visit(run, make_user, browser_of):
    """Returns the headers with which a kind of visitor comes, by token or by cookie."""

    def headers(visitor, by):
        if visitor == "stranger":
            return {}
        user = make_user(f"the-{visitor}", {"owner": "member", "disabled": "admin"}.get(visitor, visitor))
        if visitor in ("owner", "viewer"):
            Experiment.objects.update(owner=user)
        name = settings.SESSION_COOKIE_NAME
        found = {
            "token": {"Authorization": f"Bearer {Token.issue(user)}"},
            "cookie": {"Cookie": f"{name}={browser_of(user).cookies[name].value}"},
        }[by]
        User.objects.filter(pk=user.pk).update(is_active=visitor != "disabled")
        return found

    return headers


def answer(method, path, headers, run):
    ids = {"pk": run.experiment_id if "experiments/<" in path else run.pk, "kind": "onnx"}
    path = re.sub(r"<(\w+)>", lambda name: str(ids.get(name[1], 1)), path)
    with transaction.atomic():
        response = Client().generic(method, path, "{}", "application/json", headers=headers)
        transaction.set_rollback(True)
    return response


def test_every_route_and_socket_is_listed():
    assert {route for route in routes() if not route[1].startswith("/admin/")} == set(ALLOWED)
    assert [str(route.pattern) for route in socket_routes] == [*SOCKETS, ""]  # The last refuses all else.


@pytest.mark.parametrize("by", ["token", "cookie"])
@pytest.mark.parametrize("visitor", sorted(EVERYBODY))
def test_each_route_lets_in_exactly_those_listed(visit, run, visitor, by):
    headers, refusal = visit(visitor, by), 403 if visitor in SIGNED_IN else 401
    statuses = {route: answer(*route, headers, run).status_code for route in ALLOWED}
    refused = {route: status for route, status in statuses.items() if status in (401, 403)}
    assert refused == {route: refusal for route, allowed in ALLOWED.items() if visitor not in allowed}
    assert not {405, 500} & set(statuses.values())


@pytest.mark.parametrize("visitor", sorted(EVERYBODY))
def test_only_admins_get_past_the_admins_login(visit, run, visitor):
    headers = visit(visitor, "cookie")
    pages = [
        path for _, path in routes() if path.startswith("/admin/") and path not in ("/admin/login/", "/admin/logout/")
    ]
    assert len(pages) > 30
    places = {answer("GET", page, headers, run).get("Location", "").partition("?")[0] for page in pages}
    assert "/admin/login/" not in places if visitor in ADMINS else places == {"/admin/login/"}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("by", ["token", "cookie"])
@pytest.mark.parametrize("visitor", sorted(EVERYBODY))
@pytest.mark.parametrize("route", SOCKETS)
def test_each_socket_lets_in_exactly_those_listed(host, visit, run, route, visitor, by):
    url = f"ws://{host}/{route.replace('<int:pk>', str(run.pk))}"
    options = {"additional_headers": visit(visitor, by), "origin": f"http://{host}", "proxy": None}
    if visitor in SOCKETS[route]:
        with connect(url, **options) as socket:
            assert json.loads(socket.recv(30))["status"] == "running"
    else:
        with pytest.raises(InvalidStatus, match="403"), connect(url, **options):
            pass
