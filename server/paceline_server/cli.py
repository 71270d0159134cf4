"""The `paceline` command: the library's commands, and the server's. Only the server's import Django."""

from paceline.cli import app
from paceline_server.operations import commands

app.command()(commands.up)
app.command()(commands.token)
app.command(short_help="Run one process of the server, for Compose or systemd.")(commands.service)
app.command(short_help="Back up the database, checkpoints and datasets.")(commands.backup)
app.command()(commands.restore)
app.command(
    short_help="Run one of Django's commands.",
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)(commands.manage)


def main() -> None:
    app()
