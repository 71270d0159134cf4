from django.conf import settings
from django.test import Client

from paceline.discovery import LocalServer
from paceline_server.accounts.models import Token
from paceline_server.discovery import published


def signs_in(token):
    return Client(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/account/").status_code == 200


def test_a_local_token_lasts_until_its_server_stops_or_starts_again_after_a_crash(owner, client):
    root = settings.DATA_FOLDER.root
    LocalServer("http://127.0.0.1:8000", left_behind := Token.issue(owner, name="crashed")).write(root)
    with published("http://127.0.0.1:8001"):
        current = LocalServer.read(root)
        assert (signs_in(left_behind), signs_in(current.token)) == (False, True)
        assert client.get("/identity?challenge=abc").json() == {"proof": current.proof("abc")}
    assert (signs_in(current.token), LocalServer.read(root)) == (False, None)
    assert client.get("/identity?challenge=abc").status_code == 404
