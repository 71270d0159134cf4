"""The one owner of stopping, reports, evaluation and checkpoints, with or without a server."""

from paceline.runner.run import choose_device, run

__all__ = ["choose_device", "run"]
