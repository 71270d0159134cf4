import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paceline.client import Client, ServerError, ServerUnreachable
from paceline.discovery import LocalServer

RUN = {"id": 7, "name": "a", "status": "queued", "spec": {}}


@pytest.fixture
def stand_in():
    """A server that notes each request, and gives `replies` in turn. For None it hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.path, dict(self.headers)))
            if (reply := server.replies.pop(0)) is not None:
                status, headers, body = reply
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("body", [{"proof": "0" * 64}, {"proof": 1}, [], "<html>"])
def test_a_program_that_took_the_port_after_a_crash_gets_no_token(body, stand_in, tmp_path):
    LocalServer(stand_in.url, "secret").write(tmp_path)
    stand_in.replies = [(200, {}, body)]
    with pytest.raises(ServerUnreachable, match="another program answers there"):
        Client(data_dir=tmp_path).runs()
    assert len(stand_in.requests) == 1
    assert "secret" not in str(stand_in.requests)


def test_the_local_token_goes_to_no_other_address(stand_in, tmp_path, monkeypatch):
    LocalServer(f"{stand_in.url}/mine", "secret").write(tmp_path)
    monkeypatch.setenv("PACELINE_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("PACELINE_URL", stand_in.url)
    with pytest.raises(ServerError, match="needs a token"):
        Client().runs()
    assert stand_in.requests == []


def test_the_environments_token_goes_to_the_environments_server_alone(stand_in, monkeypatch):
    monkeypatch.setenv("PACELINE_URL", f"{stand_in.url}/")
    monkeypatch.setenv("PACELINE_TOKEN", "secret\n")
    with pytest.raises(ServerError, match="needs a token"):
        Client(f"{stand_in.url}/other").runs()
    stand_in.replies = [(200, {}, RUN)]
    assert Client().run(7).status == "queued"
    assert [(path, sent["Authorization"]) for path, sent in stand_in.requests] == [("/api/v1/runs/7/", "Bearer secret")]


def test_neither_a_next_link_nor_a_redirect_leads_the_token_elsewhere(stand_in):
    elsewhere = f"{stand_in.url}/elsewhere?cursor=abc"
    stand_in.replies = [(200, {}, {"next": elsewhere, "results": [RUN]}), (302, {"Location": elsewhere}, "")]
    with pytest.raises(ServerError, match="check the URL"):
        Client(stand_in.url, "secret").runs()
    assert [path for path, _ in stand_in.requests] == ["/api/v1/runs/?limit=200", "/api/v1/runs/?cursor=abc"]


def test_a_submission_whose_reply_is_lost_is_sent_again_with_the_same_key(stand_in):
    stand_in.replies = [None, (502, {}, "Bad Gateway"), (201, {}, {"id": 1, "runs": [RUN]})]
    assert [run.id for run in Client(stand_in.url, "secret").submit_all({"algorithm": "ppo"})] == [7]
    keys = [sent["Idempotency-Key"] for _, sent in stand_in.requests]
    assert keys == keys[:1] * 3


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:99999", "http://[::"]
)
def test_a_bad_url_is_named(url):
    with pytest.raises(ServerError, match="is not a server's URL"):
        Client(url, "secret")


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import paceline_server.cli", "httpx pydantic numpy rich django"),
        ("from paceline import Client; import paceline.cli.watching", "pydantic numpy django"),
        ("import paceline.client.parcel, paceline.client.stream, paceline.storage.run_folder", "torch ray django"),
    ],
)
def test_heavy_libraries_are_imported_only_by_those_who_need_them(program, unwanted):
    imported = subprocess.check_output([sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"], text=True)
    assert set(imported.split()) & set(unwanted.split()) == set()
