"""Whether each process does its job, as a container's health check asks. Each imports only what it needs."""

import urllib.error
import urllib.request

from django.core.exceptions import ImproperlyConfigured

from paceline_server.data_folder import DataFolder

SECONDS = 5


def local_url(host: str, port: int) -> str:
    """Return where this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def ask_healthz(host: str, port: int) -> int | None:
    """Return the status with which the web process answers, if it does."""
    url = f"{local_url(host, port)}/healthz"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(urllib.request.Request(url, headers={"Host": "localhost"}), timeout=SECONDS).close()
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return None
    return 200


def web_answers(host: str, port: int) -> bool:
    """Whether it serves and reads the database. It is not at fault if the reconciler or Ray is away."""
    return ask_healthz(host, port) in (200, 503)


def worker_answers() -> bool:
    from kombu.exceptions import OperationalError

    from paceline_server.celery import app

    if not app.conf.worker_enable_remote_control:
        raise ImproperlyConfigured("The worker can be checked only through Redis. Set PACELINE_REDIS_URL.")
    try:
        return bool(app.control.ping(timeout=SECONDS, limit=1))
    except OperationalError:
        return False


def reconciler_ticks() -> bool:
    from paceline_server.experiments.models import Cluster

    return Cluster.is_up()


def ray_is_ready(folder: DataFolder) -> bool:
    from paceline.dispatch.cluster import head_address

    return head_address(folder.ray) is not None
