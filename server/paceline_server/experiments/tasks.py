import functools
import os
import sys
import threading
import time

import ray
from celery.signals import worker_ready
from django.conf import settings

from paceline.dispatch import cluster
from paceline.storage.checkpoint_index import list_checkpoints
from paceline_server.celery import app
from paceline_server.experiments.actor import Assignment, create_actor
from paceline_server.experiments.models import Run


@worker_ready.connect  # So that the first run does not wait for it.
def join_cluster(**signal: object) -> None:
    cluster.connect(settings.DATA_FOLDER.ray, timeout=cluster.START_SECONDS)
    _exit_with_the_head()


@functools.cache
def _exit_with_the_head() -> None:
    """Have this process started afresh when its Ray is gone. Ray's own client would block for a minute first."""

    def watch(address: str | None) -> None:
        while address and cluster.head_address(settings.DATA_FOLDER.ray) == address:
            time.sleep(cluster.WATCH_SECONDS)
        print("Ray has stopped, so this process exits, to join the next one.", file=sys.stderr)
        os._exit(1)

    threading.Thread(target=watch, args=[cluster.head_address(settings.DATA_FOLDER.ray)], daemon=True).start()


@app.task
def launch(run_id: int, epoch: int) -> None:
    """Start the attempt that follows `epoch`. The message may come late or twice: only one copy wins the claim.

    The actor is detached and the task ends at once, so a run outlives this worker.
    """
    join_cluster()
    run = Run.objects.filter(pk=run_id, epoch=epoch).exclude(actor="").first()
    if run is None:
        return
    run.fall_back(list_checkpoints(run.folder))
    assignment = Assignment(
        run.trainer_spec(), run.experiment.code(), run.folder, run.checkpoint.get("name"), run.hold_at
    )
    if not run.claim():
        return
    actor = create_actor(run.actor, run.threads, run.own_gpus)
    if Run.objects.filter(pk=run_id, actor=run.actor).exists():
        actor.start.remote(assignment)
    else:  # It was stopped just now, and the reconciler may have looked for its actor too early.
        ray.kill(actor)
