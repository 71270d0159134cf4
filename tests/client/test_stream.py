"""A scripted socket, because a real server cannot be made to break at a chosen message."""

import json
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from websockets.sync.server import serve

from paceline.client import Client, ServerError


def reports(*seqs, value=1):
    counters = [dict.fromkeys(["seq", "iteration", "env_steps", "updates", "seconds"], seq) for seq in seqs]
    return {"type": "reports", "reports": [one | {"metrics": {"loss": value}} for one in counters]}


def status(name, epoch):
    return {"type": "status", "status": name, "run": {"id": 1, "status": name, "epoch": epoch, "seq": 0, "spec": {}}}


@pytest.fixture
def scripted():
    """Give a run whose sockets each play one script. A number closes one with that code, and None cuts it off."""
    scripts, queries, current = [], [], dict(status("running", 1)["run"])

    def answer(connection, request):
        if "/api/" in request.path:
            page = {"next": None, "results": []}
            return connection.respond(200, json.dumps(page if "reports" in request.path else current))
        return None

    def play(socket):
        queries.append({key: int(value) for key, value in parse_qsl(urlsplit(socket.request.path).query)})
        for message in scripts.pop(0):
            if message is None:
                return socket.socket.shutdown(1)
            if isinstance(message, int):
                return socket.close(message, "The run was deleted.")
            current.update(message.get("run", {}))
            socket.send(json.dumps(message))
        return list(socket)

    with serve(play, "127.0.0.1", 0, process_request=answer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Client(f"http://127.0.0.1:{server.socket.getsockname()[1]}", "secret").run(1), scripts, queries


REWOUND = [
    [reports(1, 2), status("running", 1), None],
    [reports(3, 4), 1012],
    [{"type": "rewind", "after": 2, "epoch": 2}, None],
    [reports(3, 4, 5, value=2), status("succeeded", 2)],
]


def test_a_stream_goes_on_from_its_last_report_and_tells_of_a_rewind(scripted):
    (run, scripts, queries), seen = scripted, []
    scripts += REWOUND
    for report in run.stream(on_rewind=lambda seq: seen.append(f"back to {seq}")):
        seen.append(report.seq)
    assert seen == [1, 2, 3, 4, "back to 2", 3, 4, 5]
    assert [(query["after"], query["epoch"]) for query in queries] == [(0, 1), (2, 1), (4, 1), (2, 2)]
    assert run.status == "succeeded"


def test_a_followed_event_file_drops_what_a_rewind_does(scripted, tmp_path):
    run, scripts, _ = scripted
    scripts += REWOUND
    scalars = EventAccumulator(str(run.write_tensorboard(tmp_path, follow=True))).Reload().Scalars("loss")
    assert [(scalar.step, scalar.value) for scalar in scalars] == [(1, 1), (2, 1), (3, 2), (4, 2), (5, 2)]


def test_a_refusal_ends_a_stream(scripted):
    run, scripts, _ = scripted
    scripts.append([reports(1), 4404])
    with pytest.raises(ServerError, match="deleted"):
        list(run.stream())


def test_a_wait_gives_up_at_its_timeout(scripted):
    run, scripts, _ = scripted
    scripts.append([status("running", 1)])
    with pytest.raises(TimeoutError, match=r"has not ended after 0\.2 s"):
        run.wait(0.2)
