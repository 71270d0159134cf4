"""The commands that take a spec and need no server."""

import json
from pathlib import Path
from typing import Annotated

import typer

from paceline.cli.arguments import Overrides, SpecFile, read_overrides
from paceline.cli.exits import INTERRUPTED, RUN_FAILED, own_output


def train(
    spec: SpecFile,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder. Default: a new one under runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the newest checkpoint in --out.")] = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Write event files into the folder.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each report as a line, then the result.")] = False,
) -> None:
    """Train in this process, with no server.

    Ctrl-C takes a checkpoint first. Seeds and sweeps train in turn, each in a subfolder.
    """
    from paceline.cli.display import JsonLines, ProgressBar
    from paceline.local import prepare, train_in_turn
    from paceline.spec import Status, load_spec

    failed = False
    with own_output() as output:
        loaded = load_spec(spec, read_overrides(overrides))
        display = JsonLines(output) if as_json else ProgressBar(output)
        for result in train_in_turn(loaded, prepare(loaded, out, resume, tensorboard), display.train, display.show):
            display.conclude(result)
            if result.status is Status.PAUSED:
                raise typer.Exit(INTERRUPTED)
            failed |= result.status is Status.FAILED
    raise typer.Exit(RUN_FAILED if failed else 0)


def validate(
    spec: SpecFile,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the spec with every default filled in.")] = False,
) -> None:
    """Check a spec against its real env or data, without training."""
    from paceline.plan import plan_run
    from paceline.spec import load_spec

    with own_output() as output:
        loaded = load_spec(spec, read_overrides(overrides))
        plans = [plan_run(run) for run in loaded.runs()]
        how = " and ".join(sorted({"traced" if plan.traced else "eager" for plan in plans}))
        summary = f"{spec} is valid: {len(plans)} {'run' if len(plans) == 1 else 'runs'} of {loaded.name}, {how}."
        print(json.dumps(loaded.resolved(), indent=2) if as_json else summary, file=output)
