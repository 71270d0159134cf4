import json

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from paceline.spec.events import Status
from paceline_server.accounts import sockets
from paceline_server.accounts.models import Token

pytestmark = pytest.mark.django_db(transaction=True)


def disable(user, browser):
    User.objects.filter(pk=user.pk).update(is_active=False)


def change_password(user, browser):
    user.set_password("something else")
    user.save()


ENDINGS = {
    "token revoked": ("token", lambda user, browser: Token.objects.filter(user=user).delete()),
    "token's account disabled": (
        "token",
        lambda user, browser: User.objects.filter(pk=user.pk).update(is_active=False),
    ),
    "browser's account disabled": ("cookie", disable),
    "signed out": ("cookie", lambda user, browser: browser.delete("/api/v1/account/")),
    "password changed": ("cookie", change_password),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_socket_ends_with_its_login_and_others_stay(host, run, bearer, make_user, browser_of, monkeypatch, ending):
    monkeypatch.setattr(sockets, "RECHECK_SECONDS", 0.05)
    user, (kind, end) = make_user("ada"), ENDINGS[ending]
    browser, cookie = browser_of(user), settings.SESSION_COOKIE_NAME
    headers = {
        "token": {"Authorization": f"Bearer {Token.issue(user)}"},
        "cookie": {"Cookie": f"{cookie}={browser.cookies[cookie].value}", "Origin": f"http://{host}"},
    }[kind]
    url = f"ws://{host}/ws/runs/{run.pk}/"
    with (
        connect(url, additional_headers=headers, proxy=None) as hers,
        connect(url, additional_headers=bearer, proxy=None) as other,
    ):
        assert [json.loads(one.recv(30))["status"] for one in (hers, other)] == ["running"] * 2
        end(user, browser)
        with pytest.raises(ConnectionClosed) as closed:
            hers.recv(30)
        assert closed.value.rcvd.code == 4401
        run.finish(Status.SUCCEEDED)
        assert json.loads(other.recv(30))["status"] == "succeeded"
