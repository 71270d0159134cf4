"""Whether a run is getting anywhere. Many symptoms of a stuck run are also those of one that has solved its task."""

from typing import NamedTuple

import numpy as np

from paceline.insights.course import Course

_FIRST_REPORTS, _LAST_STRETCHES = 2, 4
_KEPT_GAIN = 0.25


class Progress(NamedTuple):
    metric: str
    first: float
    best: float
    now: float
    stalled: bool
    """Whether it has kept no more than a quarter of the way from its first score to its best, or to its goal."""

    def __str__(self) -> str:
        noun = "return" if self.metric.startswith("episode/") else "reward"
        best = f", and {number(self.best)} at best" if self.best > max(self.first, self.now) else ""
        return f"The mean {noun} is {number(self.now)}, against {number(self.first)} at the start{best}."


def progress(course: Course) -> Progress:
    metric = "episode/return_mean" if "env" in course.spec else "reward/mean"
    scores = course[metric][~np.isnan(course[metric])]
    if len(scores) < _LAST_STRETCHES:
        return Progress(metric, np.nan, np.nan, np.nan, stalled=False)
    first, best, recent = course.values(metric)[:_FIRST_REPORTS].mean(), scores.max(), scores[-_LAST_STRETCHES:]
    aim = max(best, course.setting("stop.episode_return", best))
    # Second differences leave a steady climb out of the noise.
    noise = np.abs(np.diff(scores[-2 * _LAST_STRETCHES :], 2)).mean() / 2
    return Progress(metric, first, best, recent.mean(), recent.mean() <= first + max(_KEPT_GAIN * (aim - first), noise))


def number(value: float) -> str:
    """Write a figure as people read it: three digits, and an exponent only if it is very large or small."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"
