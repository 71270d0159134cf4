"""The commands that need no Django. Each imports what it needs when it runs, so that all of them start quickly."""

from typing import Annotated

import typer

import paceline
from paceline.cli import importing, results, runs, training
from paceline.cli.exits import PlainErrors

app = typer.Typer(
    cls=PlainErrors,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    epilog="Commands that call a server find the one that you started with `paceline up`. For another, set "
    "PACELINE_URL and PACELINE_TOKEN. The exit status is 0 for success, 1 if a run failed and 2 for bad input.",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"paceline {paceline.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Train reinforcement-learning agents, and watch them learn."""


app.command()(training.train)
app.command()(training.validate)
app.command("import", short_help="Turn an rl-zoo or RLlib config into a spec.")(importing.import_config)
app.command()(runs.submit)
app.command()(runs.runs)
app.command()(runs.watch)
app.command()(runs.logs)
app.command()(runs.pause)
app.command()(runs.resume)
app.command()(runs.cancel)
app.command()(runs.fork)
app.command()(runs.delete)
app.command("eval")(results.evaluate)
app.command()(results.export)
app.command()(results.download)
app.command()(results.tensorboard)
