"""What each of the server's processes runs, as arguments to `python -m`. This imports no Django.

`paceline up` starts all four. In production each is a `paceline service` of its own.
"""

import os

from paceline_server.data_folder import DataFolder


def web_arguments(host: str, port: int) -> list[str]:
    web = ["uvicorn", "paceline_server.asgi:application", "--host", host, "--port", str(port), "--lifespan=off"]
    # An access log would hold login links, and sockets receive nothing that is large.
    web += ["--no-access-log", "--log-level=warning", "--ws-max-size=1024", "--timeout-graceful-shutdown=2"]
    return [*web, "--no-server-header"]


def worker_arguments() -> list[str]:
    worker = ["celery", "--app=paceline_server.celery", "worker", "--pool=threads", "--loglevel=info"]
    return [*worker, "--without-gossip", "--without-mingle", "--without-heartbeat"]


def reconciler_arguments() -> list[str]:
    return ["django", "reconcile"]


def ray_arguments(folder: DataFolder) -> list[str]:
    node = ["paceline.dispatch.head", str(folder.ray)]
    if address := os.environ.get("PACELINE_RAY_ADDRESS"):
        node.append(f"--join={address}")  # Instead of a private head, this machine is one node of that cluster.
    return node
