"""What a real server does when its processes are killed, or its disk is full."""

import contextlib
import random
import subprocess

import pytest

from benchmarks.recovery import disturb
from benchmarks.served import Server, eventually
from paceline.storage.checkpoint_index import list_checkpoints
from tests.server.live import ENDLESS, SHORT, curve, ended, until

pytestmark = pytest.mark.slow


def test_a_run_ends_as_an_undisturbed_one_though_each_process_is_killed(tmp_path):
    victims = ["web", "worker", "reconciler", "trainer", "ray", "all"]
    outcome = disturb(tmp_path, victims, env_steps=20_000, rng=random.Random(0))
    assert (outcome.expected["status"], outcome.expected["reports"][-1]["env_steps"]) == ("succeeded", 20_000)
    assert outcome.attempts > len(outcome.disturbed)
    assert outcome.disturbed == [outcome.expected] * len(outcome.disturbed)
    assert outcome.orphans == []


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("this account may not mount a small file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_fails_the_run_and_holds_the_queue_until_there_is_room(small_disk):
    with Server(small_disk / "data") as server:
        run_id = server.submit(ENDLESS | {"checkpoint": {"every_seconds": 0.2}})
        folder = server.folder / "runs" / str(run_id)
        eventually(lambda: len(list_checkpoints(folder)) > 2)
        with contextlib.suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(64 * 2**20))
        run = ended(server, run_id)
        saved = list_checkpoints(folder)[-1]
        assert (run["status"], run["epoch"]) == ("failed", 1)
        assert run["reason"].startswith("The disk is full") and f"step {saved.env_steps:,} is intact" in run["reason"]
        waiting = server.submit(SHORT)
        assert "is full" in until(server, waiting, lambda run: run["reason"])["reason"]

        (small_disk / "filler").unlink()
        stop = {"env_steps": saved.env_steps + 2000}
        server.api.post(f"/runs/{run_id}/resume/", json={"stop": stop}).raise_for_status()
        assert [ended(server, one)["status"] for one in (run_id, waiting)] == ["succeeded"] * 2
        seqs = [seq for seq, *_ in curve(server, run_id)]
        assert seqs == list(range(1, len(seqs) + 1))
