"""Bad input gets a status from 400 to 499 and a reply that names the cause."""

import http.client
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.server.replies import refused

HUGE = 10**30


@pytest.mark.parametrize(
    ("route", "field"),
    [
        ("runs/{id}/reports/?after=x", "after"),
        ("runs/{id}/reports/?after=-1", "after"),
        (f"runs/{{id}}/samples/?after={HUGE}", "after"),
        ("runs/{id}/metrics/?points=1", "points"),
        ("runs/{id}/metrics/?keys=a,%00", "keys.1"),
        ("runs/{id}/metrics/?from_seq=9&to_seq=3", "to_seq"),
        (f"runs/{{id}}/buffer/?seq={HUGE}", "seq"),
        (f"runs/{{id}}/logs/?after={'9' * 5000}", "after"),
        (f"runs/?ids=1,{HUGE}", "ids.1"),
        (f"runs/?ids={'1,' * 201}", "ids"),
        ("runs/?search=%00", "search"),
        ("runs/?owner=%00", "owner.0"),
        ("runs/?status=done", "status.0"),
        ("runs/?ordering=spec", "ordering"),
        ("runs/?limit=201", "limit"),
        ("runs/?cursor=zz", "cursor"),
        ("runs/export.csv?tag=%00", "tag.0"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_query_is_named(api, run, route, field):
    assert refused(api.get(f"/api/v1/{route.format(id=run.pk)}")) == [field]


@pytest.mark.parametrize("route", ["runs/999/", "runs/abc/", f"runs/{HUGE}/", f"runs/{HUGE}/reports.csv", "nothing/"])
def test_an_unknown_run_or_route_is_not_found(api, route):
    response = api.get(f"/api/v1/{route}")
    assert (response.status_code, list(response.json())) == (404, ["detail"])


@pytest.mark.parametrize("character", ["\0", "\ud83d"], ids=ascii)
def test_a_character_that_cannot_be_stored_is_refused_wherever_it_is(api, run, character):
    def send(method, route, body):
        return refused(api.generic(method, f"/api/v1/{route}", json.dumps(body), "application/json"))

    spec = {"algorithm": "ppo", "env": "CartPole-v1"}
    assert send("POST", "experiments/", spec | {"name": character}) == ["name"]
    assert send("POST", "experiments/", spec | {"env": {"id": "A-v0", "kwargs": {character: 1}}}) == ["env.kwargs"]
    assert send("PATCH", f"runs/{run.pk}/", {"tags": [character]}) == ["tags.0"]
    assert send("POST", f"runs/{run.pk}/fork/", {"changes": {"name": character}}) == ["changes.name"]
    assert refused(api.post(f"/api/v1/runs/{run.pk}/fork/", {"changes.name": "\0"})) == ["changes.name"]


@pytest.mark.parametrize(
    "body",
    [b"[" * 100_000, b"[" * 50 + b"]" * 50, b"{", b"\xff", b"[]", b"null", b'{"priority": NaN}', b"9" * 5000],
    ids=lambda body: repr(body[:60]),
)
def test_a_body_that_is_no_object_is_refused(api, run, body):
    response = api.patch(f"/api/v1/runs/{run.pk}/", body, "application/json")
    assert response.status_code == 400 and response.json()["detail"]


def test_a_json_body_may_begin_with_a_byte_order_mark(api, run):
    body = '{"name": "é"}\r\n'.encode("utf-8-sig")
    assert api.patch(f"/api/v1/runs/{run.pk}/", body, "application/json").json()["name"] == "é"


def test_too_many_files_or_fields_are_refused_in_json(api):
    files = [SimpleUploadedFile(f"{number}.py", b"#") for number in range(33)]
    for response in api.post("/api/v1/experiments/", {"code": files}), api.get(f"/api/v1/runs/?{'a=1&' * 1001}"):
        assert response.status_code == 400 and "exceeded" in response.json()["detail"]


def test_an_overlong_idempotency_key_is_refused(api):
    assert refused(api.post("/api/v1/experiments/", headers={"Idempotency-Key": "k" * 256})) == ["Idempotency-Key"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content-Length": 4 * 2**20 + 1}, 413),
        ({"Content-Length": 128 * 2**20 + 1, "Content-Type": "multipart/form-data"}, 413),
        ({"Content-Length": 128 * 2**20, "Content-Type": "multipart/form-data"}, 401),
        ({"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(host, headers, status):
    connection = http.client.HTTPConnection(host, timeout=60)
    connection.request("POST", "/api/v1/experiments/", headers=headers)
    response = connection.getresponse()
    assert (response.status, list(json.load(response))) == (status, ["detail"])
    connection.close()
