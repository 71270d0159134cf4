"""The one owner of stopping, reports, evaluation and checkpoints, with or without a server."""

from paceline.runner.run import run

__all__ = ["run"]
