import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from paceline.snapshots import kept_policies
from paceline_server.celery import app
from paceline_server.insights.recordings import Outcome, Recordings

EPISODE_SECONDS = 300
_HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}


@app.task(expires=30)
def record_videos(run_id: int) -> None:
    """Film the run's snapshots that lack a video, newest first. Whoever wants them asks again until they are there."""
    # One at a time, so that videos take one core at most, and leave the worker's other threads to start runs.
    with suppress(Timeout), FileLock(settings.DATA_FOLDER.root / "recorder.lock", blocking=False):
        snapshots = kept_policies(settings.DATA_FOLDER.runs / str(run_id))
        for kept in reversed(snapshots):
            if kept.folder.exists() and kept in Recordings(snapshots).waiting:
                _film(kept.folder)


def _film(folder: Path) -> None:
    command = [sys.executable, "-P", "-m", "paceline_server.insights.recorder", folder]
    # A file and not a pipe, which an env's child could hold open.
    with tempfile.TemporaryFile() as log:
        try:
            done = subprocess.run(
                command,
                env=os.environ | _HEADLESS,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=EPISODE_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            Outcome(failure=f"Filming one episode took more than {EPISODE_SECONDS} s.", of_env=True).save(folder)
            return
        if Outcome.load(folder) is None:
            log.seek(max(log.seek(0, os.SEEK_END) - 300, 0))
            last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            failure = f"Filming ended the process with status {done.returncode}. {last_words}"
            Outcome(failure=failure.strip()).save(folder)
