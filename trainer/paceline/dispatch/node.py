"""The process that `cluster.start_head` launches: the parent of Ray's processes, and the leader of their session.

It and its owner watch each other, so whichever of the two is killed, the other ends the session.
"""

import fcntl
import json
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from paceline.dispatch.cluster import ADDRESS_FILE, WATCH_SECONDS, private
from paceline.dispatch.processes import end_children_with_this_process, end_session

# How long a killed owner's head may take to leave the folder to its successor.
HANDOVER_SECONDS = 5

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


def launch(logs: Path, scratch: Path, home: str) -> Any:
    """Start Ray's control store and one raylet, and return Ray's handle on them."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    # `ray.init` would also start an autoscaler and, even with the dashboard off, a server for usage statistics.
    class BareNode(Node):
        def start_api_server(self, **_: object) -> None:
            pass

    # Ray opens the folders that it is given to everybody, so it gets folders inside closed ones.
    params = RayParams(
        node_ip_address="127.0.0.1",
        temp_dir=str(logs / "sessions"),
        raylet_socket_name=str(scratch / "sockets" / "raylet"),
        plasma_store_socket_name=str(scratch / "sockets" / "store"),
        include_dashboard=False,
        no_monitor=True,
        env_vars={"HOME": home},
        _system_config=SYSTEM_CONFIG,
    )
    return BareNode(params, head=True, shutdown_at_exit=False)


def serve(folder: Path, scratch: Path, home: str) -> NoReturn:
    """Run Ray and publish its address, until one of its processes dies."""
    logs, previous_logs = folder / "ray", folder / "ray.previous"
    if logs.exists():
        shutil.rmtree(previous_logs, ignore_errors=True)
        logs.rename(previous_logs)
    logs.mkdir(mode=0o700)
    node = launch(logs, scratch, home)
    draft = folder / f"{ADDRESS_FILE}.new"
    with open(draft, "w", opener=private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        json.dump({"address": node.gcs_address, "pid": str(os.getpid()), "folder": str(folder.resolve())}, file)
        file.flush()
        draft.replace(folder / ADDRESS_FILE)
        while not (dead := node.dead_processes()):
            time.sleep(WATCH_SECONDS)
    sys.exit(f"Ray's {dead[0][0]} died. Its logs are in {logs}.")


def main() -> None:
    folder, scratch, home, owner = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4])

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
        serve(folder, scratch, home)
    except Timeout:
        sys.exit(f"Another Ray head is running in {folder}.")
    finally:
        end_session(os.getpid())
