"""A run's videos as the API lists and sends them. Asking for the list is what has them filmed."""

import io

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from kombu.exceptions import OperationalError
from pydantic import BaseModel, Field
from whitenoise.responders import MissingFileError, StaticFile

from paceline.spec.events import Status
from paceline.storage.snapshots import KeptPolicy, kept_policies
from paceline_server.experiments.models import Run
from paceline_server.insights.recordings import VIDEO, Recordings
from paceline_server.insights.tasks import record_videos

_HEADERS = {"Content-Type": "video/mp4", "Accept-Ranges": "bytes", "Cache-Control": "private, max-age=86400"}


class Video(BaseModel):
    """One greedy episode. All of a run's start from the same seed."""

    seq: int = Field(description="The report whose policy plays.")
    env_steps: int
    episode_return: float | None
    episode_length: int
    url: str = Field(description="H.264 in MP4. What a URL gives never changes.")


class Videos(BaseModel):
    next: None = Field(description="There is never a second page.")
    results: list[Video] = Field(description="Oldest first.")
    pending: int = Field(description="Videos that are still to be filmed. Ask again every few seconds until it is 0.")
    reason: str = Field(description="Why there are none, or why some are missing. Otherwise empty.")


def request_videos(run: Run) -> Videos:
    """List the videos that there are, and have the others filmed."""
    recordings = Recordings(snapshots := _snapshots(run))
    pending, reason = len(recordings.waiting), next(reversed(recordings.failures), "")
    if not snapshots:
        reason = _why_no_snapshots(run)
    if pending:
        try:
            record_videos.apply_async([run.pk], retry=False)
        except OperationalError:
            reason = "The task broker cannot be reached, so nothing is being filmed."
    results = [
        Video(
            seq=kept.seq,
            env_steps=kept.env_steps,
            episode_return=outcome.episode_return,
            episode_length=outcome.length,
            url=reverse("run-video", args=[run.pk, kept.folder.name]),
        )
        for kept, outcome in recordings.filmed
    ]
    return Videos(next=None, results=results, pending=pending, reason=reason)


def send_video(request: HttpRequest, run: Run, name: str) -> HttpResponse:
    """Send a video, or the range of it that was asked for, without which Safari plays nothing."""
    folders = {kept.folder.name: kept.folder for kept, _ in Recordings(_snapshots(run)).filmed}
    try:
        answer = StaticFile(str(folders[name] / VIDEO), list(_HEADERS.items())).get_response("GET", request.META)
    except (KeyError, MissingFileError, FileNotFoundError):
        raise Http404("This run has no such video. As a run goes on, its earlier videos are thinned out.") from None
    with answer.file or io.BytesIO() as file:
        return HttpResponse(file.read(), status=answer.status, headers=dict(answer.headers))


def _snapshots(run: Run) -> list[KeptPolicy]:
    # After a rewind the database is ahead of the folder, until the new trainer has started.
    return [kept for kept in kept_policies(run.folder) if kept.seq <= run.seq]


def _why_no_snapshots(run: Run) -> str:
    if "env" not in run.spec:
        return "A language model has no env to film. Its completions show how it behaves."
    if run.status in (Status.QUEUED, Status.RUNNING):
        return "The first video can be made once the run has reported."
    return "The run stopped before it kept a policy to film."
