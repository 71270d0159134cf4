"""Starting and stopping `paceline up`. Each test has a server of its own."""

import ipaddress
import os
import re
import shutil
import socket

import httpx
import pytest

from benchmarks.served import Server, eventually
from paceline.dispatch.cluster import TOKEN_FILE, start_head
from tests.server.live import ENDLESS, SHORT, curve, ended, is_gone, noted_process, submit_awkward, until


def test_ctrl_c_checkpoints_and_leaves_no_process_and_the_next_start_goes_on(tmp_path):
    with Server(tmp_path / "data", "--example") as server:
        [example] = server.api.get("/runs/").json()["results"]
        assert (example["algorithm"], example["subject"]) == ("dqn", "CartPole-v1")
        assert httpx.get(server.link, trust_env=False).headers["Location"] == f"/runs/{example['id']}"
        server.api.post(f"/runs/{example['id']}/cancel/")
        run_id = submit_awkward(server, ENDLESS, trick="fork", note=str(tmp_path / "pid"))
        until(server, run_id, lambda run: run["seq"] > 3)
        before = curve(server, run_id)
        processes = [noted_process(tmp_path / "pid"), *server.supervisor().children(recursive=True)]
    assert server.process.returncode == 0
    assert [process for process in processes if not is_gone(process)] == []

    with Server(tmp_path / "data", "--example") as server:
        run = until(server, run_id, lambda run: run["phase"] == "training")
        saved_at = int(re.search(r"goes on from step ([\d,]+)", run["notices"][0])[1].replace(",", ""))
        assert saved_at >= before[-1][1]
        assert curve(server, run_id)[: len(before)] == before
        assert len(server.api.get("/runs/").json()["results"]) == 2


@pytest.mark.slow
def test_a_killed_supervisor_leaves_no_process(tmp_path):
    with Server(tmp_path) as server:
        until(server, server.submit(ENDLESS), lambda run: run["seq"])
        processes = server.supervisor().children(recursive=True)
        server.process.kill()
        assert eventually(lambda: all(map(is_gone, processes)))


@pytest.mark.slow
def test_in_a_cluster_workers_spread_and_each_runs_actor_stays_with_the_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    env = {"PACELINE_RAY_ADDRESS": address, "RAY_AUTH_TOKEN_PATH": str(tmp_path / "head" / TOKEN_FILE)}
    every_core = ENDLESS | {"threads": len(os.sched_getaffinity(0))}
    with start_head(tmp_path / "head", listen=address, cpus=1024) as head:
        head.wait_until_ready()
        with Server(tmp_path / "data", env=env) as server:
            first = submit_awkward(server, every_core | {"workers": {"rollout": 1}}, note=str(tmp_path / "worker"))
            second = submit_awkward(server, every_core, note=str(tmp_path / "actor"))
            assert server.supervisor() not in noted_process(tmp_path / "worker").parents()
            until(server, first, lambda run: run["seq"])
            assert "the server's own node has 0 free" in server.run(second)["reason"]
            server.api.post(f"/runs/{first}/cancel/")
            assert server.supervisor() in noted_process(tmp_path / "actor").parents()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_the_server_and_a_run_use_only_loopback(tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind", "-e", "signal=none", "-o", str(trace)]
    with Server(tmp_path / "data", wrapper=strace) as server:
        assert ended(server, server.submit(SHORT | {"workers": {"rollout": 1}}))["status"] == "succeeded"
    found = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert "127.0.0.1" in found
    assert [one for one in found if not ipaddress.ip_address(one.removeprefix("::ffff:")).is_loopback] == []
