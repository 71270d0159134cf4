import signal
import subprocess
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from paceline.storage.snapshots import kept_policies
from paceline_server.celery import app
from paceline_server.experiments.models import Run
from paceline_server.insights.recordings import Outcome, Recordings
from paceline_server.subprocesses import run_module

EPISODE_SECONDS = 300
_HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}


@app.task(expires=30)
def record_videos(run_id: int) -> None:
    """Film the run's newest snapshot that lacks a video, and leave the rest to further tasks, so that each is short.

    If another video is being filmed this does nothing: whoever wants these asks again until they are there.
    """
    try:
        # One at a time, so that videos take one core at most, and leave the worker's other threads to start runs.
        with FileLock(settings.DATA_FOLDER.root / "recorder.lock", blocking=False):
            waiting = Recordings(kept_policies(Run(pk=run_id).folder)).waiting
            if waiting:
                _film(waiting[-1].folder)
    except Timeout:
        return
    if len(waiting) > 1 and Outcome.load(waiting[-1].folder):
        record_videos.delay(run_id)


def _film(folder: Path) -> None:
    recorder = ["paceline_server.insights.recorder", str(folder)]
    try:
        done = run_module(recorder, settings.DATA_FOLDER.logs, EPISODE_SECONDS, variables=_HEADLESS)
    except subprocess.TimeoutExpired:
        Outcome(failure=f"Filming one episode took more than {EPISODE_SECONDS} s.", of_env=True).save(folder)
        return
    server_is_stopping = -done.status in (signal.SIGINT, signal.SIGTERM)
    if Outcome.load(folder) is None and not server_is_stopping:
        last_line = done.last_words.rpartition("\n")[2]
        Outcome(failure=f"Filming ended the process with status {done.status}. {last_line}".strip()).save(folder)
