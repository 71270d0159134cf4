"""Specs and waits for tests against a real server."""

import contextlib
from pathlib import Path

import httpx
import psutil

from benchmarks.served import eventually

SHORT = {"algorithm": "dqn", "env": "CartPole-v1", "compile": False, "threads": 1, "stop": {"env_steps": 3000}}
ENDLESS = SHORT | {"stop": {"env_steps": 10**9}}


def submit_awkward(server, spec, **kwargs):
    code = Path(__file__).with_name("awkward_envs.py")
    return server.submit(spec | {"code": [code.name], "env": {"id": "Awkward-v0", "kwargs": kwargs}}, [code])


def until(server, run_id, condition):
    """Return the run once `condition` holds for it."""

    def probe():
        try:
            run = server.run(run_id)
        except httpx.TransportError:  # The web process is starting again.
            return None
        assert condition(run) or not run["ended_at"], f"the run has {run['status']}: {run['reason']}"
        return run if condition(run) else None

    return eventually(probe)


def ended(server, run_id):
    return until(server, run_id, lambda run: run["ended_at"])


def curve(server, run_id):
    """Return the run's reports without their timings."""
    page = server.api.get(f"/runs/{run_id}/reports/").json()
    assert page["next"] is None
    return [(one["seq"], one["env_steps"], one["metrics"].get("loss/q")) for one in page["results"]]


def noted_process(note):
    return psutil.Process(int(eventually(lambda: note.exists() and note.read_text())))


def child_of(server, word):
    """Return the supervised process that has `word` among its arguments."""
    return next(child for child in server.supervisor().children() if word in child.cmdline())


def workers_of(server):
    """Return the processes of the server's rollout workers and learners, which Ray titles after their class."""
    found = []
    for process in server.supervisor().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if " ".join(process.cmdline()).startswith("ray::WorkerProcess"):
                found.append(process)
    return found


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True
