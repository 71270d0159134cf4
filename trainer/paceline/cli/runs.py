"""The commands that submit, list and change a server's runs."""

import json
import sys
import time
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from paceline.cli import text
from paceline.cli.arguments import (
    LATEST,
    AsJson,
    DataDir,
    Overrides,
    RunId,
    RunIds,
    SpecFile,
    connect,
    find_runs,
    read_overrides,
)
from paceline.cli.exits import BAD_INPUT, BadInput

if TYPE_CHECKING:
    from paceline.client import Run

_LOG_POLL_SECONDS = 0.5

Watch = Annotated[bool, typer.Option("--watch", "-w", help="Then follow it, as `paceline watch` does.")]


class Order(StrEnum):
    NEWEST = "newest"
    SCORE = "score"
    NAME = "name"


_ORDERINGS = {Order.NEWEST: "-created_at", Order.SCORE: "-best_score", Order.NAME: "name"}


def submit(
    spec: SpecFile,
    overrides: Overrides = None,
    tag: Annotated[list[str] | None, typer.Option(help="A tag for each run. May be repeated.")] = None,
    priority: Annotated[int, typer.Option(help="Runs with a higher one start first.")] = 0,
    key: Annotated[
        str | None, typer.Option(help="The same key again queues nothing new, so a script can retry.")
    ] = None,
    watch: Watch = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Queue a spec on the server, with its code and data."""
    queued = connect(data_dir).submit_all(spec, read_overrides(overrides), key, priority)
    _announce(queued, as_json, watch, tag)


def runs(
    search: Annotated[str | None, typer.Argument(help="Words to look for, as in the dashboard.")] = None,
    status: Annotated[str | None, typer.Option(help="queued, running, paused, succeeded, failed or cancelled.")] = None,
    algorithm: Annotated[str | None, typer.Option(help="Only this algorithm's.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only those with this tag.")] = None,
    owner: Annotated[str | None, typer.Option(help="Only this account's.")] = None,
    experiment: Annotated[int | None, typer.Option(help="Only those of one submission.")] = None,
    order: Annotated[Order, typer.Option(help="score: the best first.")] = Order.NEWEST,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, max=10**9, help="0 lists them all.")] = 20,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """List the server's runs."""
    filters = {"search": search, "status": status, "algorithm": algorithm, "tag": tag, "owner": owner}
    found = connect(data_dir).runs(
        limit + 1 if limit else None, experiment=experiment, ordering=_ORDERINGS[order], **filters
    )
    shown = found[: limit or None]
    if as_json:
        print(json.dumps([run.fields for run in shown], indent=2))
    else:
        header = ("ID", "STATUS", "ALGORITHM", "STEPS", "SCORE", "BEST", "OWNER", "NAME")
        print(text.table(header, [_row(run) for run in shown], numeric=("ID", "STEPS", "SCORE", "BEST")))
    if len(found) > len(shown):
        print("There are more. --limit 0 lists them all.", file=sys.stderr)


def watch(
    names: Annotated[list[str] | None, typer.Argument(metavar="RUN", help="Default: your newest run.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each report as a line, then the run.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Follow runs until they end, with what looks wrong.

    The exit status is 1 if one failed. Ctrl-C leaves them running.
    """
    from paceline.cli.watching import follow

    follow(find_runs(names or [LATEST], data_dir), as_json)


def logs(
    name: RunId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run ends.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print what a run and its env have printed."""
    from paceline.client.connection import patiently

    (run,), offset = find_runs([name], data_dir), 0
    while True:
        printed, offset = patiently(partial(run.logs, offset))
        print(text.printable(printed), end="", flush=True)
        if not (follow and run.active):
            return
        time.sleep(_LOG_POLL_SECONDS)
        patiently(run.refresh)


def pause(names: RunIds, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Have runs take a checkpoint and give back their resources."""
    _change(find_runs(names, data_dir), lambda run: run.pause(), as_json)


def resume(
    arguments: Annotated[
        list[str],
        typer.Argument(metavar="RUN", help="Runs' ids or latest, and any new stop, such as: 12 stop.env_steps=2e5."),
    ],
    watch: Watch = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Go on with runs, or extend finished ones to a later stop."""
    settings = read_overrides([argument for argument in arguments if "=" in argument])
    if others := [key for key in settings if not key.startswith("stop.")]:
        raise BadInput(f"{others[0]}: a resume changes only stop.KEY. `paceline fork` can change other settings.")
    if not (names := [argument for argument in arguments if "=" not in argument]):
        raise BadInput("Name the run to resume, such as: paceline resume 12 stop.env_steps=2e5")
    stop, chosen = {key.removeprefix("stop."): value for key, value in settings.items()}, find_runs(names, data_dir)
    _change(chosen, lambda run: run.resume(stop), as_json)
    if watch:
        from paceline.cli.watching import follow

        follow(chosen, as_json)


def cancel(names: RunIds, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Stop runs, and keep their reports and checkpoints."""
    _change(find_runs(names, data_dir), lambda run: run.cancel(), as_json)


def fork(
    name: RunId,
    overrides: Overrides = None,
    checkpoint: Annotated[str | None, typer.Option(help="Its name, such as 000003. Default: the newest.")] = None,
    watch: Watch = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Start a new run from a run's checkpoint, with other settings."""
    changes = read_overrides(overrides)
    _announce([find_runs([name], data_dir)[0].fork(changes, checkpoint)], as_json, watch)


def delete(
    names: RunIds,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete runs with their reports and checkpoints, for good."""
    chosen = find_runs(names, data_dir)
    if not yes and sys.stdin.isatty():
        print(*(text.headline(run.fields) for run in chosen), sep="\n", file=sys.stderr)
        if not typer.confirm("Delete for good?", err=True):
            return

    def remove(run: "Run") -> None:
        run.delete()
        run.fields["status"] = "deleted"

    _change(chosen, remove, as_json=False)


def _row(run: "Run") -> tuple[str, ...]:
    scores, names = map(text.number, (run.last_score, run.best_score)), map(text.one_line, (run.owner, run.name))
    return str(run.id), text.state(run.fields), run.algorithm, f"{run.env_steps:,}", *scores, *names


def _announce(queued: list["Run"], as_json: bool, watch: bool, tags: list[str] | None = None) -> None:
    if as_json:
        print(json.dumps({"id": queued[0].experiment, "runs": [run.fields for run in queued]}), flush=True)
    else:
        print(*(f"{text.headline(run.fields)}  {run.url}" for run in queued), sep="\n", flush=True)
    if tags:
        _label(queued, [tag for given in tags for tag in given.split(",")])
    if watch:
        from paceline.cli.watching import follow

        follow(queued, as_json)


def _label(queued: list["Run"], tags: list[str]) -> None:
    from paceline.spec import SpecError

    try:
        for run in queued:
            run.update(tags=tags)
    except SpecError as error:  # Not status 2, after which a script would submit again.
        print(f"Queued without tags. {error}", file=sys.stderr)


def _change(chosen: list["Run"], change: Callable[["Run"], object], as_json: bool) -> None:
    """Change every run that can be changed, and say why of the others."""
    from paceline.client import ServerError

    refused = False
    for run in chosen:
        try:
            change(run)
            print(json.dumps(run.fields) if as_json else text.headline(run.fields), flush=True)
        except ServerError as error:
            refused = True
            print(f"Run {run.id}: {text.printable(str(error))}", file=sys.stderr)
    if refused:
        raise typer.Exit(BAD_INPUT)
