"""The commands that take what a run has made, from its folder or from the server."""

import json
import math
import sys
import traceback
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from paceline.cli import text
from paceline.cli.arguments import AsJson, Best, DataDir, RunId, RunOrFolder, find_run_or_folder, find_runs
from paceline.cli.exits import RUN_FAILED, BadInput, own_output

if TYPE_CHECKING:
    from paceline.policy import Policy
    from paceline.policy.evaluation import Scores


class Format(StrEnum):
    ONNX = "onnx"
    PT2 = "pt2"


TrustCode = Annotated[bool, typer.Option("--trust-code", help="Let code that came with the policy run here.")]


def evaluate(
    name: RunOrFolder,
    episodes: Annotated[int, typer.Option("--episodes", "-n", min=1, max=10**6, help="How many to play.")] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the first episode. Each later one adds 1.")] = 0,
    max_steps: Annotated[
        int | None, typer.Option(min=1, help="Cut an episode short here. Default: evaluation.max_episode_steps.")
    ] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE.mp4", help="Film the first episode.")] = None,
    best: Best = False,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Print a policy's mean return, with a 95% interval.

    It plays greedy episodes on this machine.
    """
    from paceline.policy import evaluation

    if video and video.suffix.lower() != ".mp4":
        raise BadInput(f"--video: {video} should end in .mp4.")
    with own_output() as output:
        source = find_run_or_folder(name, data_dir)
        policy = _load(source, best, trust_code) if isinstance(source, Path) else source.policy(best, trust_code)
        _check_env(policy)
        try:
            if video:
                _film(policy, video, seed, max_steps)
            scores = evaluation.evaluate(policy, episodes, seed, max_steps)
        except BadInput:
            raise
        except Exception as error:  # The env's own, whose author needs to see where.
            print("An episode failed.\n", *traceback.format_exception(error), sep="", file=sys.stderr)
            raise typer.Exit(RUN_FAILED) from None
        print(json.dumps(_as_json(scores)) if as_json else _as_text(scores), file=output)


def export(
    name: RunOrFolder,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The file. Default: policy.onnx.")] = None,
    kind: Annotated[
        Format | None, typer.Option("--format", help="pt2 is torch.export's. Default: by the file's suffix.")
    ] = None,
    best: Best = False,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Write a policy for ONNX or torch.export.

    The file takes batches of raw observations and gives the env's own actions, and runs without Paceline.
    """
    default = f"policy.{kind or Format.ONNX}"
    file = Path(default) if out is None else out / default if out.is_dir() else out
    allowed = [kind] if kind else list(Format)
    if file.suffix[1:].lower() not in allowed:
        raise BadInput(f"--out: {file} should end in {' or '.join(f'.{suffix}' for suffix in allowed)}.")
    with own_output() as output:
        if isinstance(source := find_run_or_folder(name, data_dir), Path):
            from paceline.export import CannotExport, export_policy

            try:
                file = export_policy(_load(source, best, trust_code), file)
            except CannotExport as error:
                raise BadInput(str(error)) from None
        else:
            file = source.export(file, best)
        size = file.stat().st_size
        print(
            json.dumps({"path": str(file), "bytes": size}) if as_json else f"Wrote {file}, {size:,} bytes", file=output
        )


def download(
    name: RunId,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A new folder. Default: run-ID.")] = None,
    best: Best = False,
    data_dir: DataDir = None,
) -> None:
    """Save a server's policy or language model in a folder."""
    (run,) = find_runs([name], data_dir)
    folder = out or Path(f"run-{run.id}")
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"--out: {folder} is not empty. Choose another folder.")
    print(f"Saved in {run.download(folder, best)}")


def tensorboard(
    names: Annotated[list[str], typer.Argument(metavar="RUN", help="Runs' folders, ids on the server, or latest.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="Gets a subfolder for each run.")] = Path("tensorboard"),
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep writing until a server's run ends.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Write runs' reports as TensorBoard event files."""
    from paceline.storage.event_files import EventFile
    from paceline.storage.run_folder import RunFolder

    sources = [find_run_or_folder(name, data_dir) for name in names]
    if follow and (len(sources) > 1 or isinstance(sources[0], Path)):
        raise BadInput("--follow takes one run on a server. For a local run, pass --tensorboard to `paceline train`.")
    for source in sources:
        if not isinstance(source, Path):
            folder = source.write_tensorboard(out / f"run-{source.id}", follow)
        elif reports := list(RunFolder(source).reports()):
            # The whole path names it, as sweeps have subfolders of one name.
            folder = out / "-".join(part for part in source.parts if part not in (source.anchor, ".."))
            EventFile(folder).start(reports)
        else:
            raise BadInput(f"{source} holds no reports.")
        print(f"Wrote {folder}")


def _load(path: Path, best: bool, trust_code: bool) -> "Policy":
    from paceline.storage.run_folder import load_policy

    try:
        return load_policy(path, best, trust_code)
    except (ValueError, FileNotFoundError) as error:
        inner = sorted(file.parent for file in path.glob("*/run.json"))
        raise BadInput(f"{path} holds several runs. Name one, such as {inner[0]}." if inner else str(error)) from None
    except ImportError as error:
        raise BadInput(f"This policy's own network cannot be imported: {error}") from None


def _check_env(policy: "Policy") -> None:
    try:
        policy.make_env().close()
    except Exception as error:  # Mostly a package that this machine lacks.
        raise BadInput(f"env: cannot build {policy.spec.env.id} here. {type(error).__name__}: {error}") from None


def _film(policy: "Policy", file: Path, seed: int, max_steps: int | None) -> None:
    from paceline.policy.video import CannotRender, record_episode

    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        episode = record_episode(policy, file, seed, max_steps=max_steps)
    except (CannotRender, OSError) as error:
        raise BadInput(f"--video: {error}") from None
    print(f"Wrote {file}: return {text.number(episode.episode_return)} in {episode.length:,} steps", file=sys.stderr)


def _as_text(scores: "Scores") -> str:
    count, interval = len(scores.returns), scores.interval
    within = f" (95% interval {text.number(interval[0])} to {text.number(interval[1])})" if interval else ""
    spread = f"from {text.number(min(scores.returns))} to {text.number(max(scores.returns))}"
    lines = [
        f"Return {text.number(scores.mean)}{within} over {count:,} {'episode' if count == 1 else 'episodes'}",
        f"Returns ranged {spread}, and an episode took {text.number(scores.mean_length)} steps on average.",
    ]
    if scores.cut_short:
        lines.append(f"{scores.cut_short:,} had not ended after {max(scores.lengths):,} steps. See --max-steps.")
    return "\n".join(lines)


def _as_json(scores: "Scores") -> dict[str, Any]:
    def finite(value: float) -> float | None:
        return value if math.isfinite(value) else None

    return {
        "episodes": len(scores.returns),
        "return_mean": finite(scores.mean),
        "interval": scores.interval and list(map(finite, scores.interval)),
        "length_mean": scores.mean_length,
        "cut_short": scores.cut_short,
        "returns": list(map(finite, scores.returns)),
    }
