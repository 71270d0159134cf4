"""The commands that need no server. Each imports what it needs when it runs, so that `--help` is quick."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

if TYPE_CHECKING:
    from paceline.spec import AnySpec

RUN_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    help="Train reinforcement-learning agents, and watch them learn.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML or JSON file.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY.PATH=VALUE]...", help="Such as seed=1 or params.gamma=0.9.")
]


@contextmanager
def _checked_output() -> Iterator[TextIO]:
    """Yield the real standard output, and turn a bad spec into exit status 2.

    Whatever else prints meanwhile, such as an env, goes to standard error, so that `--json` stays JSON.
    """
    from paceline.spec import SpecError

    with os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8") as output:
        os.dup2(2, 1)
        try:
            yield output
        except SpecError as error:
            print(error, file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        finally:
            sys.stdout.flush()
            os.dup2(output.fileno(), 1)


def _load(path: Path, overrides: list[str] | None) -> "AnySpec":
    from paceline.spec import SpecError, load_spec
    from paceline.spec.documents import read_value

    values = {}
    for override in overrides or []:
        key, equals, text = override.partition("=")
        if not (equals and key):
            raise SpecError.at(override, "should be key.path=value, such as params.gamma=0.9.")
        try:
            values[key] = text if key == "name" else read_value(text)
        except SpecError as error:
            raise SpecError.at(key, str(error)) from None
    return load_spec(path, values)


@app.command()
def train(
    spec: SpecFile,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder. Default: a new one under runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the newest checkpoint in --out.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each report as a line, then the result.")] = False,
) -> None:
    """Train in this process, with no server. Ctrl-C takes a checkpoint first."""
    from paceline.cli.display import Display, JsonLines, ProgressBar
    from paceline.local import prepare
    from paceline.spec import Status

    failed = False
    with _checked_output() as output:
        for run in prepare(_load(spec, overrides), out, resume):
            display: Display = JsonLines(output) if as_json else ProgressBar(output, run.spec)
            with display:
                result = run.train(display.show)
            display.conclude(result)
            if result.status is Status.PAUSED:
                raise typer.Exit(INTERRUPTED)
            failed |= result.status is Status.FAILED
    raise typer.Exit(RUN_FAILED if failed else 0)


@app.command()
def validate(
    spec: SpecFile,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the spec with every default filled in.")] = False,
) -> None:
    """Check a spec against its real env, or its model and data, without training."""
    from paceline.plan import plan_run

    with _checked_output() as output:
        loaded = _load(spec, overrides)
        plans = [plan_run(run) for run in loaded.runs()]
        how = " and ".join(sorted({"traced" if plan.traced else "eager" for plan in plans}))
        summary = f"{spec} is valid: {len(plans)} {'run' if len(plans) == 1 else 'runs'} of {loaded.name}, {how}."
        print(json.dumps(loaded.document(), indent=2) if as_json else summary, file=output)
