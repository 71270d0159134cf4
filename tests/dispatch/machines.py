"""Two machines on one host. Each is a network namespace whose only route is a cable to the other."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import sys
import textwrap

POSSIBLE = os.geteuid() == 0 and shutil.which("ip") is not None
FIRST, SECOND = "10.213.0.1", "10.213.0.2"
HEAD = f"{FIRST}:6379"

PEERS = """
import ray, torch
from paceline.dispatch import Worker, collective, register

class Peer(Worker):
    @register()
    def where(self, cargo=None):
        return ray.util.get_node_ip_address()

    @register()
    def join(self):
        collective.join("peers", self.rank, self.world_size, "cpu", 60)

    @register()
    def add_ranks(self, size=1):
        total = torch.full([size], self.rank + 1.0)
        torch.distributed.all_reduce(total)
        return total[0].item()
"""


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


class Machine:
    """Runs programs in `folder`, with an empty disk in place of the `hidden` one."""

    def __init__(self, name, folder, hidden, token):
        self.name, self.folder, self._hidden = name, folder, hidden
        self._environment = {key: value for key, value in os.environ.items() if "RAY_" not in key}
        self._environment |= {"RAY_AUTH_TOKEN": token, "PACELINE_RAY_ADDRESS": HEAD}
        self._processes = []
        folder.mkdir()

    def python(self, *arguments, **environment):
        # `ip netns exec` gives the program mounts of its own, too.
        hide = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', self._hidden]
        command = ["ip", "netns", "exec", self.name, *hide, sys.executable, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._processes.append(subprocess.Popen(command, cwd=self.folder, env=self._environment | environment, **pipes))
        return self._processes[-1]

    def serve(self, *options):
        node = self.python("-m", "paceline.dispatch.head", "node", "--gpus=0", *options)
        assert f"is ready. Its cluster is at {HEAD}" in node.stdout.readline()

    def drive(self, script, **environment):
        """Run a script beside the module `peers`, which the other machine has not got."""
        (self.folder / "peers.py").write_text(PEERS)
        imports = "from paceline.dispatch import WorkerDied, WorkerGroup\nfrom peers import Peer\n"
        return self.python("-u", "-c", imports + textwrap.dedent(script), **environment)

    def unplug(self):
        ip("-n", self.name, "link", "set", "cable", "down")

    def kill(self):
        while pids := ip("netns", "pids", self.name).split():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)

    def shut_down(self):
        for process in reversed(self._processes):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=10)
        self.kill()
        ip("netns", "delete", self.name)


@contextlib.contextmanager
def two_machines(folder):
    """Yield both, with a head of one CPU on the first. Neither sees the other's files."""
    token, prefix = secrets.token_hex(32), f"paceline-{secrets.token_hex(4)}"
    first = Machine(f"{prefix}-1", folder / "first", folder / "second", token)
    second = Machine(f"{prefix}-2", folder / "second", folder / "first", token)
    with contextlib.ExitStack() as stack:
        for machine in (first, second):
            ip("netns", "add", machine.name)
            stack.callback(machine.shut_down)
        ip("-n", first.name, "link", "add", "cable", "type", "veth", "peer", "cable", "netns", second.name)
        for machine, address in ((first, FIRST), (second, SECOND)):
            ip("-n", machine.name, "address", "add", f"{address}/30", "dev", "cable")
            for link in ("lo", "cable"):
                ip("-n", machine.name, "link", "set", link, "up")
        first.serve("--listen", HEAD, "--cpus=1")
        yield first, second
