from datetime import timedelta

import pytest
from django.conf import settings
from django.test import Client
from django.utils import timezone

from paceline_server.accounts.models import LoginLink, Token

PRIVATE = ["account/", "catalog/", "schema/", "experiments/1/", "runs/", "runs/1/"]
PRIVATE += [f"runs/1/{part}/" for part in ("reports", "metrics", "buffer")]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}])
def test_every_route_needs_a_login(db, headers):
    client = Client(headers=headers)
    answers = [client.get(f"/api/v1/{route}") for route in PRIVATE]
    answers += [client.post(f"/api/v1/{route}") for route in ("experiments/", "runs/1/cancel/")]
    assert {answer.status_code for answer in answers} == {401}


def test_a_token_is_stored_only_as_a_hash(owner):
    secret = Token.issue(owner)
    assert secret not in str(list(Token.objects.values()))
    assert Token.user_for(f"Bearer {secret}") == owner
    assert Token.user_for(f"Bearer {Token.objects.get().digest}") is None


def test_the_token_of_a_deactivated_account_is_refused(api, owner):
    assert api.get("/api/v1/account/").json()["username"] == "admin"
    owner.is_active = False
    owner.save()
    assert api.get("/api/v1/account/").status_code == 401


def test_a_login_link_works_once(owner):
    link, first, second = f"/login/{LoginLink.issue(owner)}", Client(), Client()
    assert first.get(link).url == "/"
    assert second.get(link).url == "/?link=spent"
    assert [client.get("/api/v1/runs/").status_code for client in (first, second)] == [200, 401]


@pytest.mark.parametrize(
    ("page", "landing"), [("/runs/1", "/runs/1"), ("//else.example", "/"), ("https://a.example", "/")]
)
def test_a_login_link_leads_only_to_our_own_pages(client, owner, page, landing):
    assert client.get(f"/login/{LoginLink.issue(owner)}", {"next": page}).url == landing


def test_a_login_link_expires_and_is_no_token(owner):
    secret = LoginLink.issue(owner)
    assert Token.user_for(f"Bearer {secret}") is None
    LoginLink.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert LoginLink.redeem(secret) is None


@pytest.mark.parametrize(
    ("origin", "with_token", "status"),
    [("http://localhost:9999", True, 200), ("http://localhost:9999", False, 403), ("http://localhost:3000", True, 403)],
)
def test_a_browser_changes_things_only_from_our_own_page_on_any_tunnel_port(owner, run, origin, with_token, status):
    browser = Client(enforce_csrf_checks=True, headers={"Host": "localhost:9999"})
    browser.force_login(owner)
    token = browser.get("/api/v1/account/").json()["csrf_token"]
    headers = {"Origin": origin, "X-CSRFToken": token if with_token else ""}
    assert browser.post(f"/api/v1/runs/{run.pk}/cancel/", headers=headers).status_code == status


def test_a_foreign_host_name_is_refused(api):
    assert api.get("/api/v1/runs/", headers={"Host": "rebound.example"}).status_code == 400


def test_the_admin_shows_runs_and_cancels_them(client, owner, queue_run):
    run = queue_run()
    client.force_login(owner)
    pages = ["", "experiments/experiment/", "experiments/run/", f"experiments/run/{run.pk}/change/", "accounts/token/"]
    assert {client.get(f"/admin/{page}").status_code for page in pages} == {200}
    client.post("/admin/experiments/run/", {"action": "cancel", "_selected_action": run.pk})
    run.refresh_from_db()
    assert run.status == "cancelled"


def test_secrets_are_private_to_the_user():
    folder = settings.DATA_FOLDER
    assert folder.secret_key() == settings.SECRET_KEY
    for path in (folder.root / "secret_key", folder.database, folder.runs, folder.broker, folder.logs):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("route", ["login", "password"])
def test_a_deeply_nested_body_is_refused_where_passwords_are_sent(api, route):
    response = api.post(f"/api/v1/account/{route}/", b"[" * 100_000, "application/json")
    assert (response.status_code, response.json()["detail"]) == (400, "The body is nested more than 16 deep.")
