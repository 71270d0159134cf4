"""Start Ray's nodes, and connect to them. Nothing else in the project may call `ray.init`.

Left to its defaults, Ray listens on the outward address, asks cloud metadata services where it is, and leaves processes
behind. A private head listens on loopback, wants a token, talks to nobody and ends with the process that started it.
A node of a larger cluster differs only in the address that it is given.
"""

import atexit
import contextlib
import fcntl
import json
import logging
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import psutil

from paceline.dispatch.processes import end_session

NAMESPACE = "paceline"
ADDRESS_FILE = "head.json"
TOKEN_FILE = "token"
LOG_FILE = "head.log"
POLL_SECONDS = 0.02
WATCH_SECONDS = 0.2
START_SECONDS = 90
LEAVE_SECONDS = 3
SOURCE_ROOT = str(Path(__file__).parents[2])

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # With this on, any Ray call in a process that has not joined a cluster would start one with Ray's defaults.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    # Despite its name, this keeps Ray from looking for an outward address, on Linux too. It uses the one it is given.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}

_joining = threading.RLock()
_joined: dict[str, str] = {}
_own_node: "Node | None" = None


class HeadError(RuntimeError):
    """A head or another node did not start, or is not running."""


@dataclass(frozen=True)
class Role:
    """What a node is to be. With neither address, a private head."""

    listen: str | None = None
    join: str | None = None
    cpus: int | None = None
    gpus: int | None = None

    def __post_init__(self) -> None:
        for name, address in (("listen", self.listen), ("join", self.join)):
            if address is not None and not _is_address(address):
                raise ValueError(f"{name}: expected host:port, got {address!r}.")
        for name, count in (("cpus", self.cpus), ("gpus", self.gpus)):
            if count is not None and count < 0:
                raise ValueError(f"{name}: expected 0 or more, got {count}.")

    def __str__(self) -> str:
        return "node" if self.join else "head"


class Node:
    """A Ray node, as `start_head` and `start_node` return it. Leaving the `with` block stops it."""

    def __init__(self, role: Role, folder: Path, scratch: Path, process: subprocess.Popen[bytes]) -> None:
        self.role = role
        self.folder = folder
        self._scratch = scratch
        self._process = process
        self._stopped = False

    @property
    def running(self) -> bool:
        # Not `poll`, which would let the system give the session's id to somebody else before `stop` has used it.
        return not self._stopped and psutil.Process(self._process.pid).status() != psutil.STATUS_ZOMBIE

    @property
    def ready(self) -> bool:
        """Whether `connect` would reach this node now."""
        return self.running and _published(self.folder).get("pid") == str(self._process.pid)

    def wait_until_ready(self) -> None:
        """Return once clients can connect, or stop the node and raise `HeadError`."""
        deadline = time.monotonic() + START_SECONDS
        while not self.ready:
            if not self.running or time.monotonic() > deadline:
                problem = f"was not ready after {START_SECONDS} s" if self.running else "stopped while starting"
                error = HeadError(f"The Ray {self.role} in {self.folder} {problem}:\n{self.last_words()}")
                self.stop()
                raise error
            time.sleep(POLL_SECONDS)

    def last_words(self) -> str:
        """Return the end of the node's log."""
        return "\n".join((self.folder / LOG_FILE).read_text(errors="replace").splitlines()[-20:])

    def stop(self) -> None:
        """End every process of this node, and no other."""
        if not self._stopped:
            if self.role.join and self.ready:
                self._say_goodbye()
            self._stopped = True
            end_session(self._process.pid)
            self._process.wait()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _say_goodbye(self) -> None:
        """Let the raylet sign off. Otherwise the head would warn every driver that a node has died."""
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children():
                if child.name() == "raylet":
                    child.terminate()
                    child.wait(LEAVE_SECONDS)


def start_head(
    folder: str | Path | None = None, listen: str | None = None, cpus: int | None = None, gpus: int | None = None
) -> Node:
    """Launch a head that ends with this process, however it ends. Return without waiting for it.

    It is private, unless it is to `listen` for other machines at `host:port`. `folder` receives the address, the token
    and Ray's logs. Without one they go to a temporary folder. Ray counts the CPUs and GPUs, unless they are given.
    """
    return _launch(folder, Role(listen=listen, cpus=cpus, gpus=gpus))


def start_node(join: str, folder: str | Path | None = None, cpus: int | None = None, gpus: int | None = None) -> Node:
    """Launch a node that joins the head at `host:port`. The rest is as for `start_head`."""
    return _launch(folder, Role(join=join, cpus=cpus, gpus=gpus))


def head_address(folder: str | Path) -> str | None:
    """Return the address of the head that serves `folder`, or None if none is ready."""
    return _published(Path(folder)).get("address")


def connect(folder: str | Path, timeout: float = 0) -> None:
    """Join the cluster of the node that serves `folder`, waiting up to `timeout` seconds for it to be ready.

    Any thread may call this, any number of times. If the head was restarted since the last call, it joins the new one.
    """
    folder = Path(folder).absolute()
    deadline = time.monotonic() + timeout
    while not (head := _published(folder)):
        if time.monotonic() >= deadline:
            raise HeadError(f"No Ray head is running in {folder}.")
        time.sleep(POLL_SECONDS)
    with _joining:
        if _connected():
            if _joined == head:
                return
            if _joined.get("folder") != head["folder"]:
                raise HeadError(f"Cannot join the Ray head in {folder}: this process has joined another cluster.")
            disconnect()
        _prepare_client(folder)
        _join(head)
        _joined.update(head)


def ensure_ray() -> None:
    """Keep the cluster this process has, or join `PACELINE_RAY_ADDRESS`, or start a head for the process's life."""
    global _own_node
    with _joining:
        if _connected():
            return
        address = os.environ.get("PACELINE_RAY_ADDRESS")
        if address and Path(address).is_dir():
            connect(address)
            return
        if address and not _is_address(address):
            raise ValueError(f"PACELINE_RAY_ADDRESS: expected host:port or a head's folder, got {address!r}.")
        if _own_node is None or not _own_node.running:
            # Ray reaches a cluster only through a node on this machine. One that offers nothing gets no workers.
            _own_node = start_node(address, cpus=0, gpus=0) if address else start_head()
            _at_exit(_own_node.stop)
        _prepare_client(_own_node.folder)  # This imports Ray, which can overlap with the node's start.
        _own_node.wait_until_ready()
        connect(_own_node.folder)


def disconnect() -> None:
    """Leave the cluster, which ends the workers that this process owns."""
    with _joining:
        _joined.clear()
        if _connected():
            sys.modules["ray"].shutdown()


def import_path() -> list[str]:
    """Return `sys.path` in a form that means the same in another process."""
    return list(dict.fromkeys(str(Path(entry).absolute()) for entry in sys.path))


def private(path: str, flags: int) -> int:
    """Open a file that only its owner can read: an `opener` for `open`."""
    return os.open(path, flags, 0o600)


def _launch(folder: str | Path | None, role: Role) -> Node:
    token = _token(role, folder)
    if folder is not None:
        folder = Path(folder).absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Not in TMPDIR, which may be long: this holds Unix sockets, whose paths are limited to about 100 bytes.
    scratch = Path(tempfile.mkdtemp(prefix="paceline-ray-", dir="/tmp"))
    folder = folder or scratch
    # A folder that is in use is left alone. The new node will find it locked, and say so.
    if not _published(folder):
        with open(folder / f"{TOKEN_FILE}.new", "w", opener=private) as draft:
            draft.write(token)
        Path(draft.name).replace(folder / TOKEN_FILE)
    # Ray asks the metadata services which cloud it is in unless HOME holds this file.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    foreign = ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_REDIS_ADDRESS", "RAY_GCS_SERVER_PORT")
    environment = {name: value for name, value in os.environ.items() if name not in foreign}
    environment |= _settings(folder) | {"HOME": str(scratch)}
    # Not by PYTHONPATH, which would reach every program that a worker runs.
    program = f"import sys; sys.path.append({SOURCE_ROOT!r}); from paceline.dispatch.node import main; main()"
    arguments = folder, scratch, Path.home(), os.getpid(), json.dumps(asdict(role))
    with open(folder / LOG_FILE, "ab", opener=private) as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", program, *map(str, arguments)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    return Node(role, folder, scratch, process)


def _is_address(text: str) -> bool:
    match = re.fullmatch(r"[\w.-]+:(\d+)", text)
    return match is not None and 0 < int(match[1]) < 2**16


def _token(role: Role, folder: str | Path | None) -> str:
    """Return the token for a new node. It is empty only for a cluster that the user says has none."""
    if role.join and os.environ.get("RAY_AUTH_MODE") == "disabled":
        return ""
    if role.join or role.listen:
        if token := os.environ.get("RAY_AUTH_TOKEN"):
            return token
        if path := os.environ.get("RAY_AUTH_TOKEN_PATH"):
            if token := _read(Path(path)):
                return token
            raise ValueError(f"RAY_AUTH_TOKEN_PATH: cannot read a token from {path}.")
    # The token outlives a restart, so that clients of the old head can join the new one.
    if folder is not None and (token := _read(Path(folder, TOKEN_FILE))):
        return token
    if not role.join:
        return secrets.token_hex(32)
    if token := _read(Path.home() / ".ray" / "auth_token"):
        return token
    raise ValueError(
        f"Joining {role.join} takes its token, in RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH. "
        "For a cluster that has none, set RAY_AUTH_MODE=disabled."
    )


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _settings(folder: Path) -> dict[str, str]:
    token = folder / TOKEN_FILE
    mode = "token" if token.stat().st_size else "disabled"
    return _QUIET | {"RAY_AUTH_MODE": mode, "RAY_AUTH_TOKEN_PATH": str(token)}


def _published(folder: Path) -> dict[str, str]:
    """Return what a live head wrote. A head holds a lock on that file, so one left by a killed head does not count."""
    with contextlib.suppress(FileNotFoundError), (folder / ADDRESS_FILE).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return json.load(file)
    return {}


def _connected() -> bool:
    if "ray" not in sys.modules:
        return False
    import ray  # Waits, if another thread is still importing it.

    return ray.is_initialized()


def _prepare_client(folder: Path) -> None:
    os.environ.pop("RAY_AUTH_TOKEN", None)
    os.environ.update(_settings(folder))
    import ray

    # Ray reads these settings once, when it is imported, and that may have happened already.
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
    ray._private.auto_init_hook.enable_auto_connect = False
    native: Any = ray._raylet
    native.Config.initialize("")
    native.AuthenticationTokenLoader.instance().reset_cache()


def _join(node: dict[str, str]) -> None:
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    ray.init(
        node["address"],
        # These two pick the node, of several on this machine.
        _node_ip_address=node["ip"],
        _temp_dir=node["temp_dir"],
        namespace=NAMESPACE,
        logging_level=logging.ERROR,
        job_config=ray.job_config.JobConfig(_py_driver_sys_path=import_path()),
    )
    # ray.init replaces the program's handler with its own.
    if on_sigterm is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)
    # Ray's hook reports an uncaught exception to the head before it prints it, and hangs if the head is gone.
    if sys.excepthook is ray._private.worker.custom_excepthook:
        sys.excepthook = ray._private.worker.normal_excepthook
    # This runs before Ray's own exit hook, which would sleep for half a second.
    _at_exit(disconnect)


def _at_exit(action: Callable[[], None]) -> None:
    """Run `action` when this process exits, but not when a fork of it does."""
    owner = os.getpid()
    atexit.register(lambda: action() if os.getpid() == owner else None)
