import re
import threading
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from paceline_server.accounts import roles
from paceline_server.accounts.models import LoginAttempt, Token

PASSWORD, OTHER_PASSWORD = " correct horse é ", "another good one"


@pytest.fixture
def ada(make_user):
    user = make_user("ada")
    user.set_password(PASSWORD)
    user.save()
    return user


def post(client, route, **body):
    return client.post(f"/api/v1/{route}", body, content_type="application/json")


def log_in(password, username="ada", address="192.0.2.1"):
    return post(Client(REMOTE_ADDR=address), "account/login/", username=username, password=password)


def test_a_password_signs_a_browser_in_with_a_csrf_token_that_works(ada):
    browser = Client(enforce_csrf_checks=True)
    account = post(browser, "account/login/", username="ada", password=PASSWORD).json()
    assert (account["username"], account["role"], account["may_run_code"]) == ("ada", "member", False)
    assert browser.delete("/api/v1/account/").status_code == 403
    assert browser.delete("/api/v1/account/", headers={"X-CSRFToken": account["csrf_token"]}).status_code == 204
    assert browser.get("/api/v1/account/").status_code == 401


def test_a_wrong_password_an_unknown_name_and_a_disabled_account_get_one_answer(ada):
    answers = [log_in("wrong"), log_in(PASSWORD, "nobody")]
    User.objects.update(is_active=False)
    answers.append(log_in(PASSWORD))
    assert {(answer.status_code, answer.content) for answer in answers} == {(400, answers[0].content)}


def test_a_form_on_another_site_cannot_sign_a_visitor_in(ada, client):
    assert client.post("/api/v1/account/login/", {"username": "ada", "password": PASSWORD}).status_code == 415


def test_five_wrong_passwords_lock_out_only_that_name_from_that_address(ada, owner):
    owner.set_password(OTHER_PASSWORD)
    owner.save()
    assert [log_in("wrong").status_code for _ in range(6)] == [400] * 5 + [429]
    locked = log_in(PASSWORD)
    assert locked.status_code == 429 and 0 < int(locked["Retry-After"]) <= 900
    assert log_in(PASSWORD, address="192.0.2.2").status_code == 200
    assert log_in(OTHER_PASSWORD, "admin").status_code == 200
    LoginAttempt.objects.update(made_at=timezone.now() - timedelta(minutes=16))
    assert log_in(PASSWORD).status_code == 200


def test_addresses_of_one_ipv6_network_count_as_one(ada):
    assert [log_in("wrong", address=f"2001:db8::{n}").status_code for n in range(6)][-2:] == [400, 429]
    assert log_in(PASSWORD, address="2001:db8:0:1::1").status_code == 200


def test_the_right_password_forgives_earlier_mistakes(ada):
    passwords = [*["wrong"] * 4, PASSWORD] * 2
    assert [log_in(password).status_code for password in passwords] == [400, 400, 400, 400, 200] * 2


def test_guesses_sent_at_once_get_no_more_tries(transactional_db, ada):
    statuses = []

    def guess():
        statuses.append(log_in("wrong").status_code)
        connection.close()

    threads = [threading.Thread(target=guess) for _ in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(statuses) == 12 and statuses.count(429) >= 7


def test_the_admins_login_shares_the_limit(ada):
    roles.assign(ada, "admin")
    browser = Client(REMOTE_ADDR="192.0.2.1")
    for _ in range(5):
        browser.post("/admin/login/", {"username": "ada", "password": "wrong"})
    assert "Too many wrong passwords" in browser.post("/admin/login/", {"username": "ada", "password": PASSWORD}).text
    assert log_in(PASSWORD).status_code == 429
    assert Client().post("/admin/login/", {"username": "ada", "password": PASSWORD}).status_code == 302


def test_changing_a_password_signs_out_the_other_browsers(ada, browser_of):
    here, there = browser_of(ada), browser_of(ada)
    assert post(here, "account/password/", current_password=PASSWORD, new_password=OTHER_PASSWORD).status_code == 204
    assert [browser.get("/api/v1/account/").status_code for browser in (here, there)] == [200, 401]
    assert [log_in(password).status_code for password in (PASSWORD, OTHER_PASSWORD)] == [400, 200]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"new_password": OTHER_PASSWORD}, "current_password"),
        ({"current_password": "wrong", "new_password": OTHER_PASSWORD}, "current_password"),
        ({"current_password": PASSWORD, "new_password": "short"}, "new_password"),
        ({"current_password": PASSWORD, "new_password": "password123"}, "new_password"),
    ],
)
def test_a_new_password_needs_the_old_one_and_must_be_hard_to_guess(ada, browser_of, body, field):
    answer = post(browser_of(ada), "account/password/", **body)
    assert answer.status_code == 400 and field in answer.text
    assert log_in(PASSWORD).status_code == 200


def test_an_account_that_came_by_link_can_set_its_first_password(api):
    assert api.get("/api/v1/account/").json()["has_password"] is False
    assert post(api, "account/password/", new_password=PASSWORD).status_code == 204
    assert log_in(PASSWORD, "admin").json()["role"] == "admin"


def test_a_token_is_shown_once_listed_and_revoked(viewer):
    made = post(viewer, "tokens/", name="laptop").json()
    program = Client(headers={"Authorization": f"Bearer {made['token']}"})
    assert made["last_used_at"] is None
    assert program.get("/api/v1/account/").json()["role"] == "viewer"
    listing = viewer.get("/api/v1/tokens/")
    (listed,) = listing.json()["results"]
    assert listed["name"] == "laptop" and listed["last_used_at"] and made["token"] not in listing.text
    assert viewer.delete(f"/api/v1/tokens/{made['id']}/").status_code == 204
    assert program.get("/api/v1/account/").status_code == 401


def test_nobody_sees_or_revokes_the_tokens_of_another(api, member):
    assert member.get("/api/v1/tokens/").json()["results"] == []
    assert member.delete(f"/api/v1/tokens/{Token.objects.get().pk}/").status_code == 404


def test_an_account_made_with_no_role_is_a_viewer(owner, browser_of):
    assert roles.role_of(User.objects.create_user("plain")) == "viewer"
    form = browser_of(owner).get("/admin/auth/user/add/").context["adminform"].form
    assert (form["role"].value(), bool(form["run_code"].value())) == ("viewer", False)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"role": "viewer", "run_code": "on"}, ("viewer", False, False)),
        ({"role": "member"}, ("member", False, False)),
        ({"role": "member", "run_code": "on"}, ("member", True, False)),
        ({"role": "admin"}, ("admin", True, True)),
    ],
)
def test_an_admin_sets_the_role_of_a_new_account_or_an_old_one(owner, browser_of, make_user, fields, expected):
    admin, old = browser_of(owner), make_user("old", "admin")
    admin.post("/admin/auth/user/add/", {"username": "new", "usable_password": "false", **fields})
    admin.post(f"/admin/auth/user/{old.pk}/change/", {"username": "old", "is_active": "on", **fields})
    for name in ("new", "old"):
        account = browser_of(User.objects.get(username=name)).get("/api/v1/account/").json()
        assert (account["role"], account["may_run_code"], account["is_staff"]) == expected


def test_the_form_of_a_disabled_account_keeps_its_role(owner, browser_of, make_user):
    user = make_user("away", run_code=True)
    User.objects.filter(pk=user.pk).update(is_active=False)
    form = browser_of(owner).get(f"/admin/auth/user/{user.pk}/change/").context["adminform"].form
    assert (form["role"].value(), form["run_code"].value()) == ("member", True)


@pytest.mark.parametrize("fields", [{"role": "member", "is_active": "on"}, {"role": "admin"}])
def test_the_only_admin_cannot_step_down(owner, browser_of, fields):
    page = browser_of(owner).post(f"/admin/auth/user/{owner.pk}/change/", {"username": "admin", **fields})
    assert "This is the only admin" in page.text


def test_an_admin_invites_somebody_by_link(owner, ada, browser_of, client):
    choice = {"action": "make_login_links", "_selected_action": ada.pk}
    page = browser_of(owner).post("/admin/auth/user/", choice, follow=True)
    client.get(re.search(r"/login/[0-9a-f]+", page.text)[0])
    assert client.get("/api/v1/account/").json()["username"] == "ada"


def test_a_member_who_becomes_a_viewer_can_no_longer_change_their_runs(ada):
    assert (roles.may_change(ada, ada.pk), roles.may_change(ada, ada.pk + 1)) == (True, False)
    roles.assign(ada, "viewer")
    assert not roles.may_change(User.objects.get(pk=ada.pk), ada.pk)


@pytest.mark.parametrize("page", ["/", "/admin/login/", "/api/v1/runs/", "/static/admin/css/base.css", "/nowhere"])
def test_every_answer_forbids_foreign_scripts_framing_and_sniffing(db, client, page):
    headers = client.get(page).headers
    policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
    assert (policy.get("script-src", policy["default-src"]), policy["frame-ancestors"]) == ("'self'", "'none'")
    assert (headers["X-Content-Type-Options"], headers["Referrer-Policy"]) == ("nosniff", "same-origin")
