from celery.signals import worker_ready
from django.conf import settings

from paceline.dispatch import cluster
from paceline_server.celery import app
from paceline_server.experiments.actor import Attempt
from paceline_server.experiments.models import Run


@worker_ready.connect  # So that the first run does not wait for it.
def join_cluster(**signal: object) -> None:
    cluster.connect(settings.DATA_FOLDER.ray, timeout=cluster.START_SECONDS)


@app.task
def launch(run_id: int, epoch: int) -> None:
    """Start the attempt that follows `epoch`. The message may come late or twice: only one copy wins the claim.

    The actor is detached and the task ends at once, so a run outlives this worker.
    """
    join_cluster()
    run = Run.objects.filter(pk=run_id, epoch=epoch).first()
    if run is None or not run.claim():
        return
    code = {file.name: bytes(file.content) for file in run.experiment.code_files.all()}
    actor = Attempt(run.pk, run.epoch, run.threads, run.own_gpus).create_actor()
    actor.start.remote(run.trainer_spec(), code, settings.DATA_FOLDER.runs / str(run.pk), run.checkpoint.get("name"))
