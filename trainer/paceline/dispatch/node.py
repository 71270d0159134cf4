"""The process that `cluster` launches for each node: the parent of Ray's processes, and the leader of their session.

It and its owner watch each other, so whichever of the two is killed, the other ends the session.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from paceline.dispatch.cluster import ADDRESS_FILE, WATCH_SECONDS, Role, private
from paceline.dispatch.processes import end_children_with_this_process, end_session

# How long a killed owner's head may take to leave the folder to its successor.
HANDOVER_SECONDS = 5
# How long a node waits for a head that may be starting at the same time.
JOIN_SECONDS = 10

SYSTEM_CONFIG: dict[str, Any] = {
    # Metrics, events and state dumps that nobody reads.
    "enable_metrics_collection": False,
    "enable_gpu_metrics_collection": False,
    "enable_timeline": False,
    "event_log_reporter_enabled": False,
    "event_stats": False,
    "task_events_report_interval_ms": 0,
    "debug_dump_period_milliseconds": 0,
}
# Ray's defaults take over a minute to give up on a machine that has fallen silent. These take 3 x (1 + 2) seconds.
HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 1000,
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 2000,
    "health_check_failure_threshold": 3,
}


def network_settings(role: Role) -> dict[str, Any]:
    """Return the settings in which a private head, an open one and a joining node differ."""
    if role.join:
        ip, head_ip, port = reach(role.join)
        return {"node_ip_address": ip, "gcs_address": f"{head_ip}:{port}"}
    if role.listen:
        ip, port = claim(role.listen)
        return {"node_ip_address": ip, "gcs_server_port": port, "_system_config": SYSTEM_CONFIG | HEALTH_CHECKS}
    return {"node_ip_address": "127.0.0.1", "_system_config": SYSTEM_CONFIG}


def reach(address: str) -> tuple[str, str, int]:
    """Return this machine's address as the head at `address` sees it, and the head's own address and port."""
    host, port = address.split(":")
    deadline = time.monotonic() + JOIN_SECONDS
    while True:
        try:
            with socket.socket() as probe:
                probe.settimeout(JOIN_SECONDS)
                probe.connect((host, int(port)))
                return probe.getsockname()[0], *probe.getpeername()
        except OSError as error:
            if time.monotonic() > deadline:
                sys.exit(f"No Ray head answers at {address}: {error.strerror or error}.")
            time.sleep(WATCH_SECONDS)


def claim(address: str) -> tuple[str, int]:
    """Return the address and port to listen at. Ray itself would take a minute to fail, and not say why."""
    host, port = address.split(":")
    try:
        with socket.create_server((host, int(port))) as probe:
            ip = probe.getsockname()[0]
    except OSError as error:
        sys.exit(f"Cannot listen at {address}: {error.strerror}.")
    if ip == "0.0.0.0":
        sys.exit(f"Cannot listen at {address}: give the address at which the other machines reach this one.")
    return ip, int(port)


def launch(role: Role, logs: Path, scratch: Path, home: str) -> Any:
    """Start a raylet and, on a head, Ray's control store. Return Ray's handle on them."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray.exceptions import AuthenticationError

    # `ray.init` would also start an autoscaler and, even with the dashboard off, a server for usage statistics.
    class BareNode(Node):
        def start_api_server(self, **_: object) -> None:
            pass

    # Ray opens the folders that it is given to everybody, so it gets folders inside closed ones.
    params = RayParams(
        num_cpus=role.cpus,
        num_gpus=role.gpus,
        temp_dir=str(logs / "sessions"),
        raylet_socket_name=str(scratch / "sockets" / "raylet"),
        plasma_store_socket_name=str(scratch / "sockets" / "store"),
        include_dashboard=False,
        no_monitor=True,
        env_vars={"HOME": home},
        **network_settings(role),
    )
    try:
        return BareNode(params, head=not role.join, shutdown_at_exit=False)
    except AuthenticationError:
        sys.exit(f"The Ray head at {role.join} wants its token. Put that in RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH.")


def serve(role: Role, folder: Path, scratch: Path, home: str) -> NoReturn:
    """Run Ray and publish its address, until one of its processes dies."""
    logs, previous_logs = folder / "ray", folder / "ray.previous"
    if logs.exists():
        shutil.rmtree(previous_logs, ignore_errors=True)
        logs.rename(previous_logs)
    logs.mkdir(mode=0o700)
    node = launch(role, logs, scratch, home)
    facts = {"address": node.gcs_address, "ip": node.node_ip_address, "temp_dir": node.temp_dir}
    draft = folder / f"{ADDRESS_FILE}.new"
    with open(draft, "w", opener=private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        json.dump(facts | {"pid": str(os.getpid()), "folder": str(folder.resolve())}, file)
        file.flush()
        draft.replace(folder / ADDRESS_FILE)
        while not (dead := node.dead_processes()):
            time.sleep(WATCH_SECONDS)
    sys.exit(f"Ray's {dead[0][0]} died. Its logs are in {logs}.")


def main() -> None:
    folder, scratch, home, owner = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4])
    role = Role(**json.loads(sys.argv[5]))

    def watch_owner() -> None:
        # Polled, because the kernel's parent-death signal fires when the *thread* that started us ends.
        while os.getppid() == owner:
            time.sleep(WATCH_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)

    def leave(*_: object) -> NoReturn:
        end_session(os.getpid())
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    # For when our owner is killed along with us: Ray's two agents would stay for another minute.
    end_children_with_this_process()
    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=watch_owner, daemon=True).start()
    lock = FileLock(folder / "lock", mode=0o600)
    try:
        lock.acquire(timeout=HANDOVER_SECONDS)
        serve(role, folder, scratch, home)
    except Timeout:
        sys.exit(f"Another Ray {role} is running in {folder}.")
    finally:
        end_session(os.getpid())
