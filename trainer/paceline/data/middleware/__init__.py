"""Rules for `buffer.use(...)`. They work on both buffers, in any order.

Some take a buffer as their first argument, as they do in DI-engine. It may be left out: a middleware always serves
the buffer whose `use` it is given to.
"""

from paceline.data.hooks import BLANK, Draw, Middleware, Write
from paceline.data.middleware.cloning import clone_object
from paceline.data.middleware.groups import group_sample, padding
from paceline.data.middleware.limits import sample_range_view, staleness_check, use_time_check
from paceline.data.middleware.priority import PriorityExperienceReplay

__all__ = [
    "BLANK",
    "Draw",
    "Middleware",
    "PriorityExperienceReplay",
    "Write",
    "clone_object",
    "group_sample",
    "padding",
    "sample_range_view",
    "staleness_check",
    "use_time_check",
]
