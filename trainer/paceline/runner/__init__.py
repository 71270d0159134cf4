"""The one owner of stopping, reports, evaluation and checkpoints, with or without a server."""

import os

# OpenMP reads this when torch loads. By default its threads spin for milliseconds while they wait for each other, so
# on a machine with other work to do an update on two threads takes many times as long.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

from paceline.runner.run import choose_device, run

__all__ = ["choose_device", "run"]
