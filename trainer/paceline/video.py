"""A video of one greedy episode, as H.264 in MP4, which every major browser plays."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import gymnasium
import numpy as np

from paceline.policy import Policy

MAX_FRAMES = 2000
_MAX_SIDE = 640
_USUAL_FPS = 30


class CannotRender(ValueError):
    """The env gives no pictures. The message says why."""


class Episode(NamedTuple):
    episode_return: float
    length: int


def record_episode(policy: Policy, path: str | os.PathLike[str], seed: int, max_frames: int = MAX_FRAMES) -> Episode:
    """Play one episode from `seed`, and write its first `max_frames` pictures to `path` once it has ended."""
    with tempfile.TemporaryDirectory(prefix="paceline-video-") as scratch, closing(_rendering_env(policy)) as env:
        draft = Path(scratch, "episode.mp4")
        policy.reset()
        observation, total, length, ended = env.reset(seed=seed)[0], 0.0, 0, False
        with _encoder(draft, _picture(env), env.metadata.get("render_fps") or _USUAL_FPS) as add:
            while not ended and length < policy.spec.evaluation.max_episode_steps:
                observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
                total, length, ended = total + np.asarray(reward, float).item(), length + 1, terminated or truncated
                if length < max_frames:
                    add(_picture(env))
        shutil.move(draft, path)
    return Episode(total, length)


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
        picture = np.asarray(env.render())
    except Exception as error:  # Mostly a drawing library that is missing, or finds no display.
        raise CannotRender(f"The env could not draw itself. {type(error).__name__}: {error}") from error
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
        raise CannotRender(
            f"The env's render() gave {picture.dtype} of shape {picture.shape}, not uint8 of (height, width, 3)."
        )
    return picture


@contextmanager
def _encoder(path: Path, first: np.ndarray, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that adds a picture to a video that starts with `first`."""
    # With the index at the start of the file, a browser can play it before it has all of it.
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        settings = {"preset": "veryfast", "crf": "26", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1000), settings)
        scale = min(_MAX_SIDE / max(first.shape[:2]), 1)
        # Browsers want colour at half the resolution, and that needs even sides.
        stream.height, stream.width = (2 * max(round(side * scale / 2), 1) for side in first.shape[:2])
        stream.pix_fmt = "yuv420p"

        def add(picture: np.ndarray) -> None:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))

        add(first)
        yield add
        container.mux(stream.encode())
