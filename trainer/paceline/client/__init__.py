"""A client of the server, for notebooks and scripts. It imports no torch, Ray or Django."""

from paceline.client.client import Client
from paceline.client.errors import ServerError, ServerUnreachable
from paceline.client.run import Run

__all__ = ["Client", "Run", "ServerError", "ServerUnreachable"]
