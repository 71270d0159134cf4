"""MLflow's tracking server on SQLite, holding one series."""

import os
import socket
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.peer_envs import peer_python
from benchmarks.served import eventually

# No telemetry, no download of its model catalogue, and no job workers beside the one web worker.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


@contextmanager
def mlflow_serving(values: Sequence[float], points: int) -> Iterator[Callable[[], list[float]]]:
    """Give a function that fetches `points` of the values, by the route that MLflow's own charts use."""
    with tempfile.TemporaryDirectory() as folder, _server(Path(folder)) as api:
        run = api.post("/api/2.0/mlflow/runs/create", json={"experiment_id": "0"}).raise_for_status().json()
        run_id = run["run"]["info"]["run_id"]
        # Straight into its table, because logging a million points through its API takes minutes.
        with closing(sqlite3.connect(Path(folder, "mlflow.db"))) as database, database:
            database.executemany(
                "INSERT INTO metrics (key, value, timestamp, step, run_uuid, is_nan) VALUES ('score', ?, ?, ?, ?, 0)",
                ((value, step, step, run_id) for step, value in enumerate(values, 1)),
            )

        def fetch() -> list[float]:
            query = {"run_ids": run_id, "metric_key": "score", "max_results": points}
            reply = api.get("/ajax-api/2.0/mlflow/metrics/get-history-bulk-interval", params=query)
            return [point["value"] for point in reply.raise_for_status().json()["metrics"]]

        yield fetch


@contextmanager
def _server(folder: Path) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [peer_python("server"), "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    command.append(f"--backend-store-uri=sqlite:///{folder}/mlflow.db")
    with (
        (folder / "log").open("w") as log,
        psutil.Popen(command, cwd=folder, env=os.environ | QUIET, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as api,
    ):

        def is_up() -> bool:
            if server.poll() is not None:
                raise RuntimeError(f"MLflow ended with status {server.returncode}:\n{(folder / 'log').read_text()}")
            with suppress(httpx.TransportError):
                return api.get("/health").is_success
            return False

        try:
            eventually(is_up)
            yield api
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in server.children(recursive=True):
                    process.kill()
                server.kill()
