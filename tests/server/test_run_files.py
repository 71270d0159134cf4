import asyncio
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from paceline_server.downloads import Streamed
from paceline_server.experiments.run_log import RunLog
from tests.server.events import checkpoint
from tests.server.replies import follow

POLICY = "checkpoints/000007/policy.safetensors"


@pytest.fixture
def folder(run):
    shutil.rmtree(run.folder, ignore_errors=True)
    label = checkpoint(7).model_copy(update={"name": "000007"}).model_dump_json()
    files = {POLICY: "weights", "checkpoints/000007/checkpoint.json": label, "ré sumé.html": "<script>"}
    for path, text in (files | dict.fromkeys([".lock", "checkpoints/000008.partial/policy.safetensors"], "")).items():
        (run.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (run.folder / path).write_text(text)
    yield run.folder
    shutil.rmtree(run.folder)


@pytest.fixture
def url(run):
    return f"/api/v1/runs/{run.pk}"


def test_a_run_that_has_not_started_has_no_files(api, url, run):
    shutil.rmtree(run.folder, ignore_errors=True)
    assert follow(api, f"{url}/files/") == follow(api, f"{url}/checkpoints/") == []
    assert api.get(f"{url}/logs/").json() == {"text": "", "offset": 0}


def test_finished_files_are_listed_and_downloaded_as_attachments(api, url, folder):
    (folder / "latest").symlink_to(POLICY)
    listed = {file["path"]: file["bytes"] for file in follow(api, f"{url}/files/")}
    assert listed.keys() == {POLICY, "checkpoints/000007/checkpoint.json", "latest", "ré sumé.html"}
    for path, size in listed.items():
        response = api.get(f"{url}/files/{path}", headers={"Accept": "application/octet-stream"})
        assert (b"".join(response), int(response["Content-Length"])) == ((folder / path).read_bytes(), size)
        assert response["Content-Type"] == "application/octet-stream"
        assert response["Content-Disposition"].startswith("attachment")
    (saved,) = follow(api, f"{url}/checkpoints/")
    assert (saved["name"], saved["env_steps"], saved["has_buffer"]) == ("000007", 70, False)


def test_no_path_or_link_leads_out_of_the_runs_folder(api, url, folder, tmp_path):
    (outside := tmp_path / "private.txt").write_text("private")
    for name, target in {"link": outside, "linked": tmp_path, "loop": "loop", "dangling": "gone"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    (folder / os.fsdecode(b"\xff")).touch()
    climbing = os.path.relpath(outside, folder)
    paths = [climbing, climbing.replace("/", "%2F"), str(outside), "link", "linked/private.txt", "loop", "dangling"]
    paths += ["pipe", "checkpoints", ".lock", "checkpoints/000008.partial/policy.safetensors", "a%00b", "x" * 5000]
    assert {path: api.get(f"{url}/files/{path}").status_code for path in paths} == dict.fromkeys(paths, 404)
    assert len(follow(api, f"{url}/files/")) == 3


@pytest.mark.django_db(transaction=True)
def test_a_download_outlives_the_pruning_of_its_checkpoint(host, bearer, url, folder):
    (folder / POLICY).write_bytes(weights := os.urandom(30 * 2**20))
    with httpx.Client(base_url=f"http://{host}{url}", headers=bearer, trust_env=False, timeout=60) as client:
        with client.stream("GET", f"/files/{POLICY}") as download:
            shutil.rmtree(folder / "checkpoints")
            assert download.read() == weights
        assert client.get(f"/files/{POLICY}").status_code == 404
        assert client.get("/reports.csv").text == "seq,iteration,env_steps,updates,seconds\r\n"


def test_a_file_that_grows_is_sent_at_the_length_that_was_promised(api, url, folder):
    (folder / "reports.jsonl").write_bytes(before := b"{}\n" * 500_000)
    response = api.get(f"{url}/files/reports.jsonl")
    with (folder / "reports.jsonl").open("ab") as file:
        file.write(before)
    assert len(b"".join(response)) == int(response["Content-Length"]) == len(before)


def test_a_stream_is_not_read_ahead_under_asgi():
    pieces = iter([b"a", b"b", b"c"])

    async def first():
        return await anext(aiter(Streamed(pieces)))

    with ThreadPoolExecutor() as elsewhere:  # Playwright may have left a loop running in this thread.
        assert (elsewhere.submit(asyncio.run, first()).result(), list(pieces)) == (b"a", [b"b", b"c"])


def test_the_log_is_read_from_an_offset(api, url, folder):
    RunLog(folder).append("één\n".encode())
    first = api.get(f"{url}/logs/").json()
    RunLog(folder).append(b"two\xff\n")
    assert (first["text"], api.get(f"{url}/logs/?after={first['offset']}").json()["text"]) == ("één\n", "two\ufffd\n")
    assert api.get(f"{url}/logs/?after={2**63 - 1}").json()["text"] == ""
