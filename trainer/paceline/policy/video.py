"""A video of one greedy episode, as H.264 in MP4, which every major browser plays."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import gymnasium
import numpy as np

from paceline.policy import Policy
from paceline.policy.evaluation import play

MAX_FRAMES = 2000
_MAX_SIDE = 640
_USUAL_FPS = 30


class CannotRender(ValueError):
    """The env gives no pictures. The message says why."""


class Episode(NamedTuple):
    episode_return: float
    length: int


def record_episode(
    policy: Policy, path: str | os.PathLike[str], seed: int, max_frames: int = MAX_FRAMES, max_steps: int | None = None
) -> Episode:
    """Play one episode from `seed` as `evaluate` does, and then write its first `max_frames` pictures to `path`."""
    max_steps = max_steps or policy.spec.evaluation.max_episode_steps
    with tempfile.TemporaryDirectory(prefix="paceline-video-") as scratch, closing(_rendering_env(policy)) as env:
        draft = Path(scratch, "episode.mp4")
        with _encoder(draft, env.metadata.get("render_fps") or _USUAL_FPS) as add:
            scores = play(policy, _Filmed(env, add, max_frames), [seed], max_steps)
        shutil.move(draft, path)
    return Episode(scores.returns[0], scores.lengths[0])


class _Filmed(gymnasium.ObservationWrapper):
    """Hands over a picture with each observation, as long as frames are `left`."""

    def __init__(self, env: gymnasium.Env, add: Callable[[np.ndarray], None], left: int) -> None:
        super().__init__(env)
        self._add, self._left = add, left

    def observation(self, observation: Any) -> Any:
        if self._left > 0:
            self._left -= 1
            self._add(_picture(self.env))
        return observation


def _rendering_env(policy: Policy) -> gymnasium.Env:
    unable = CannotRender(f"{policy.spec.env.id} cannot be filmed: it has no render mode rgb_array.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*not in the possible render_modes")
            env = policy.make_env(render_mode="rgb_array")
    except TypeError as error:
        if "render_mode" in str(error):
            raise unable from error
        raise
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        env.close()
        raise unable
    return env


def _picture(env: gymnasium.Env) -> np.ndarray:
    try:
        drawn = env.render()
    except Exception as error:  # Mostly a drawing library that is missing, or finds no display.
        raise CannotRender(f"The env could not draw itself. {type(error).__name__}: {error}") from error
    if drawn is None:
        raise CannotRender("The env's render() gave no picture in the mode rgb_array.")
    picture = np.asarray(drawn)
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
        raise CannotRender(
            f"The env's render() gave {picture.dtype} of shape {picture.shape}, not uint8 of (height, width, 3)."
        )
    return picture


@contextmanager
def _encoder(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that adds a picture to a new video. The first picture sets its size."""
    # With the index at the start of the file, a browser can play it before it has all of it.
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        settings = {"preset": "veryfast", "crf": "26", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1000), settings)
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p"  # The only form that all browsers play. It needs even sides.

        def add(picture: np.ndarray) -> None:
            if not codec.is_open:
                scale = min(_MAX_SIDE / max(picture.shape[:2]), 1)
                codec.height, codec.width = (2 * max(round(side * scale / 2), 1) for side in picture.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))

        yield add
        container.mux(stream.encode())
