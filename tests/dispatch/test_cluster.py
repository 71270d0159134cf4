"""Private heads, each with its clients in processes of their own."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
import textwrap

import psutil
import pytest

from paceline.dispatch import cluster

WORKER_IN_MAIN = """
import os, sys
from paceline.dispatch import Worker, WorkerGroup, cluster, register

class Probe(Worker):
    @register()
    def home(self):
        return os.environ["HOME"]

def work():
    group = WorkerGroup(Probe, 1, "ray")
    assert group.home() == [os.environ["HOME"]]
    return group
"""


def python(script, *arguments):
    return [sys.executable, "-c", WORKER_IN_MAIN + textwrap.dedent(script), *map(str, arguments)]


def head_command(folder):
    return [sys.executable, "-m", "paceline.dispatch.head", str(folder)]


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def named(processes, word):
    return next(process for process in processes if word in process.name())


@pytest.fixture
def spawn():
    started = []

    def start(command, **environment):
        inherited = {name: value for name, value in os.environ.items() if "RAY_" not in name}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, env=inherited | environment, text=True, process_group=0, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def long_folder(tmp_path):
    folder = tmp_path / ("long" * 30)
    folder.mkdir()
    return folder


@pytest.fixture
def serve(spawn, long_folder, eventually):
    def start():
        head = spawn(head_command(long_folder), TMPDIR=str(long_folder))
        eventually(lambda: head.poll() is not None or cluster.head_address(long_folder))
        assert head.poll() is None, head.communicate()
        return head

    return start


def test_the_library_imports_neither_ray_nor_torch(spawn):
    script = "WorkerGroup(Probe, 2).home(); print(sorted({'ray', 'torch'} & set(sys.modules)))"
    assert spawn(python(script)).communicate() == ("[]\n", "")


def test_a_head_serves_clients_privately_and_leaves_nothing_on_sigterm(spawn, serve, long_folder):
    head = serve()
    script = """
        import ray, signal
        from concurrent.futures import ThreadPoolExecutor
        list(ThreadPoolExecutor(4).map(cluster.connect, [sys.argv[1]] * 4))
        group = work()
        print(ray.get_runtime_context().namespace, flush=True)
        input()
    """
    client = spawn(python(script, long_folder))
    assert client.stdout.readline() == "paceline\n", client.communicate()

    for name, mode in {cluster.ADDRESS_FILE: 0o600, cluster.TOKEN_FILE: 0o600, "ray": 0o700}.items():
        assert stat.S_IMODE((long_folder / name).stat().st_mode) == mode
    processes = family(head)
    sockets = [socket for process in [*processes, psutil.Process(client.pid)] for socket in process.net_connections()]
    assert {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets} == {"127.0.0.1"}

    cluster.ensure_ray()
    head.terminate()
    assert head.wait() == 0
    assert alive(processes) == []
    assert cluster.head_address(long_folder) is None
    import ray

    assert ray.get(ray.put("another head is untouched")) == "another head is untouched"


def test_a_head_of_ones_own_ends_with_a_killed_owner(spawn, long_folder, eventually):
    script = "group = work(); print(cluster._own_node.folder, flush=True); input()"
    owner = spawn(python(script), TMPDIR=str(long_folder))
    folder = owner.stdout.readline().strip()
    assert cluster.head_address(folder), owner.communicate()
    assert stat.S_IMODE(os.lstat(folder).st_mode) == 0o700
    processes = family(owner)
    owner.kill()
    eventually(lambda: not alive(processes))
    assert not os.path.lexists(folder)


def test_a_head_exits_with_the_reason_when_ray_dies(serve):
    head = serve()
    processes = family(head)
    named(processes, "raylet").kill()
    assert "Ray's raylet died" in head.communicate()[1]
    assert head.returncode == 1
    assert alive(processes) == []


@pytest.mark.slow
@pytest.mark.parametrize("victims", ["head", "group", "node", "head and node"])
def test_nothing_outlives_kill_9_and_the_folder_serves_again(spawn, serve, long_folder, eventually, victims):
    head = serve()
    client = spawn(python("group = work(); print(flush=True); input()"), PACELINE_RAY_ADDRESS=str(long_folder))
    assert client.stdout.readline() == "\n", client.communicate()
    processes = family(head)
    node = int(json.loads((long_folder / cluster.ADDRESS_FILE).read_text())["pid"])
    pids = {"head": [head.pid], "group": [-head.pid], "node": [node], "head and node": [head.pid, node]}[victims]
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not alive(processes))
    # A process looks dead a moment before its last thread lets go of the lock.
    eventually(lambda: cluster.head_address(long_folder) is None)
    assert serve().poll() is None


@pytest.mark.slow
def test_a_head_ends_with_its_parent(spawn, long_folder, eventually):
    parent = spawn(python("import subprocess; subprocess.run(sys.argv[1:])", *head_command(long_folder)))
    eventually(lambda: cluster.head_address(long_folder))
    processes = family(parent)
    parent.kill()
    eventually(lambda: not alive(processes))
    assert cluster.head_address(long_folder) is None


@pytest.mark.slow
def test_a_second_head_in_one_folder_is_refused_and_the_first_carries_on(serve, long_folder):
    serve()
    address = cluster.head_address(long_folder)
    with pytest.raises(cluster.HeadError, match="Another Ray head is running"):
        cluster.start_head(long_folder).wait_until_ready()
    assert cluster.head_address(long_folder) == address


@pytest.mark.slow
def test_a_client_needs_the_token(spawn, serve, long_folder):
    serve()
    client = spawn(
        python("cluster.ensure_ray()"),
        PACELINE_RAY_ADDRESS=cluster.head_address(long_folder),
        RAY_AUTH_TOKEN="not the token",
    )
    assert "wants its token" in client.communicate()[1]


@pytest.mark.slow
def test_a_client_follows_a_restarted_head(spawn, serve, long_folder):
    head = serve()
    script = """
        for _ in range(2):
            cluster.connect(sys.argv[1])
            work().close()
            print("worked", flush=True)
            input()
    """
    client = spawn(python(script, long_folder))
    assert client.stdout.readline() == "worked\n"
    head.terminate()
    head.wait()
    serve()
    assert "worked" in client.communicate("\n\n")[0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_address_but_loopback_is_bound_or_dialled(spawn, tmp_path):
    script = """
        import ray

        class Peer(Worker):
            @register()
            def join(self):
                from paceline.dispatch import collective
                collective.join("pair", self.rank, self.world_size)

        WorkerGroup(Peer, 2, "ray", placement="together").join()
    """
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind", "-o", str(trace)]
    traced = spawn([*strace, *python(script)])
    output = traced.communicate()
    assert traced.returncode == 0, output
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in trace.read_text()  # A resolver may be on loopback too.


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--join", "somewhere"], "join: expected host:port, got 'somewhere'"),
        (["--listen", "127.0.0.1:70000"], "listen: expected host:port"),
        (["--join", "127.0.0.1:1"], "Joining 127.0.0.1:1 takes its token"),
        (["--cpus=-1"], "cpus: expected 0 or more"),
    ],
)
def test_a_node_refuses_bad_options(spawn, tmp_path, options, message):
    assert message in spawn([*head_command(tmp_path), *options], HOME=str(tmp_path)).communicate()[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "message"),
    [("--listen", "Cannot listen at {}: Address already"), ("--join", "No Ray head answers at {}")],
)
def test_a_node_names_an_address_that_it_cannot_use(spawn, tmp_path, option, message):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        node = spawn([*head_command(tmp_path), option, address], RAY_AUTH_TOKEN="any")
        assert message.format(address) in node.communicate()[1]


def test_connect_names_a_folder_without_a_head(tmp_path):
    (tmp_path / cluster.ADDRESS_FILE).write_text('{"address": "left by a killed head"}')
    with pytest.raises(cluster.HeadError, match=f"No Ray head is running in {tmp_path}"):
        cluster.connect(tmp_path)


def test_an_address_that_names_no_cluster_is_refused(spawn):
    client = spawn(python("cluster.ensure_ray()"), PACELINE_RAY_ADDRESS="nowhere")
    assert "expected host:port or a head's folder, got 'nowhere'" in client.communicate()[1]


@pytest.mark.slow
def test_a_call_fails_when_the_head_is_gone(spawn):
    client = spawn(python("group = work(); cluster._own_node.stop(); group.home()"))
    assert "WorkerDied: Worker 0 died before it finished home" in client.communicate()[1]
