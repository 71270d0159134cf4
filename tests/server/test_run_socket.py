"""The real ASGI application under uvicorn, with this process playing the reconciler."""

import json

import pytest
from django.conf import settings
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from paceline.spec.events import Result, Status
from paceline_server.accounts.models import Token
from paceline_server.experiments.ingestion import ingest
from tests.server.events import buffer_stats, checkpoint, reports

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def watch(host, run, bearer):
    def open_socket(query="", headers=bearer, run_id=run.pk, **options):
        return connect(f"ws://{host}/ws/runs/{run_id}/?{query}", additional_headers=headers, proxy=None, **options)

    return open_socket


def read_until(client, kind):
    messages = [json.loads(client.recv(30))]
    while messages[-1]["type"] != kind:
        messages.append(json.loads(client.recv(30)))
    return messages


def seqs(messages):
    return [report["seq"] for message in messages for report in message.get("reports", [])]


def next_seqs(client, count):
    seen = []
    while len(seen) < count:
        seen += seqs(read_until(client, "reports"))
    return seen


def test_a_socket_catches_up_and_then_follows(watch, run):
    ingest(run, reports(1, 5))
    with watch("after=2") as client:
        assert seqs(read_until(client, "status")) == [3, 4, 5]
        ingest(run, [*reports(6, 7), buffer_stats(7), Result(status=Status.SUCCEEDED)])
        new, buffer, status = read_until(client, "status")
    assert (seqs([new]), buffer["buffer"]["size"], status["status"]) == ([6, 7], 7, "succeeded")


def test_a_stalled_client_and_a_reconnect_see_no_gap_and_no_repeat(watch, run):
    bulky = {"m" * 20_000: 1}  # So that the reports overflow every buffer on the way.
    options = {"max_queue": 1, "compression": None}
    with watch(**options) as stalled, watch(**options) as prompt:
        for client in (stalled, prompt):
            read_until(client, "status")
        for first in range(1, 1000, 100):
            ingest(run, reports(first, first + 99, **bulky))
            assert next_seqs(prompt, 100) == list(range(first, first + 100))
        seen = next_seqs(stalled, 1000)
    ingest(run, reports(1001, 1700))
    with watch(f"after={seen[-1]}") as again:
        assert seen + seqs(read_until(again, "status")) == list(range(1, 1701))


def test_watchers_of_a_resumed_run_are_told_to_rewind(watch, run):
    ingest(run, [*reports(1, 2), checkpoint(2), *reports(3, 5)])
    rewind = {"type": "rewind", "after": 2, "epoch": 2}
    with watch() as present:
        read_until(present, "status")
        run.lose("killed")
        run.claim()
        ingest(run, reports(3, 8))
        messages = read_until(present, "reports")
        assert rewind in messages
        assert seqs(messages) == [3, 4, 5, 6, 7, 8]
    with watch("after=5&epoch=1") as absent, watch("after=5&epoch=2") as current:
        messages = read_until(absent, "status")
        assert (messages[0], seqs(messages)) == (rewind, [3, 4, 5, 6, 7, 8])
        assert seqs(read_until(current, "status")) == [6, 7, 8]


def test_an_edit_is_sent_with_what_each_watcher_may_do(watch, run, make_user):
    stranger = {"Authorization": f"Bearer {Token.issue(make_user('ada'))}"}
    with watch() as own, watch(headers=stranger) as other:
        assert [read_until(client, "status")[-1]["run"]["may_change"] for client in (own, other)] == [True, False]
        run.edit(tags=["new"])
        assert read_until(other, "status")[-1]["run"]["tags"] == ["new"]


def test_a_deleted_run_closes_its_sockets(watch, run):
    run.finish(Status.SUCCEEDED)
    with watch() as client:
        read_until(client, "status")
        run.remove()
        with pytest.raises(ConnectionClosed) as closed:
            client.recv(30)
    assert closed.value.rcvd.code == 4404


def test_a_cookie_opens_a_socket_only_from_our_own_origin(watch, host, client, owner):
    client.force_login(owner)
    cookie = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"}
    ours = {"Origin": f"http://{host}"}
    with watch(headers=cookie | ours) as page:
        assert read_until(page, "status")[-1]["status"] == "running"
    for headers in ({}, ours, cookie, cookie | {"Origin": "http://127.0.0.1:1"}, {"Authorization": "Bearer wrong"}):
        with pytest.raises(InvalidStatus, match="403"), watch(headers=headers):
            pass


@pytest.mark.parametrize(
    ("asks", "code"),
    [({"query": "after=x"}, 4400), ({"query": "epoch=9"}, 4400), ({"run_id": 999}, 4404), ({"run_id": 10**30}, 4404)],
)
def test_a_bad_request_closes_the_socket_with_its_own_code(watch, asks, code):
    with watch(**asks) as client, pytest.raises(ConnectionClosed) as closed:
        client.recv(30)
    assert closed.value.rcvd.code == code
