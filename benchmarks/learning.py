"""Train every example on several seeds, print the scores, and draw the curves. No run may ever be diagnosed."""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.runs import pick, train
from paceline.insights.course import series_of
from paceline.insights.diagnosis import diagnosed_ever
from paceline.spec import load_spec

ROOT = Path(__file__).parent.parent
EXAMPLES = {path.stem: path for path in sorted((ROOT / "examples").glob("*.yaml")) if "grpo" not in path.stem}
FINAL_EVALUATION = ["evaluation.every_steps=1e12", "evaluation.episodes=100"]
COLUMNS = 4


def run(name: str, seed: int, folder: Path) -> dict:
    """Return one run's result and reports. They are kept, so that the suite can be interrupted and go on."""
    kept, source = folder / f"{name}-{seed}.json", EXAMPLES[name].read_text()
    if not kept.exists() or json.loads(kept.read_text())["source"] != source:
        # An Atari game is here to show that it trains: its episodes are too long to play a hundred.
        reports, result = train(EXAMPLES[name], f"seed={seed}", *(FINAL_EVALUATION if "evaluation" in source else []))
        kept.write_text(json.dumps({"source": source, "result": result, "reports": reports}))
    return json.loads(kept.read_text())


def diagnoses(name: str, seeds: list[dict]) -> list[str]:
    """Return whatever was diagnosed after any report of these runs."""
    spec = load_spec(EXAMPLES[name]).document()
    return [
        f"{code} (seed {seed}, report {seq})"
        for seed, one in enumerate(seeds)
        for code, seq in diagnosed_ever(spec, series_of(one["reports"])).items()
    ]


def draw(runs: dict[str, list[dict]], path: Path) -> None:
    rows = -(-len(runs) // COLUMNS)
    figure = Figure(figsize=(3 * COLUMNS, 2.1 * rows), layout="constrained")
    for position, (name, seeds) in enumerate(runs.items(), 1):
        axes = figure.add_subplot(rows, COLUMNS, position, title=name)
        for seed in seeds:
            curve = series_of(seed["reports"])["episode/return_mean"]
            axes.plot(curve["env_steps"], curve["value"], linewidth=1.2)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("env steps")
    figure.supylabel("mean return of the last 20 training episodes")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks learning", description=__doc__)
    parser.add_argument("examples", nargs="*", help=f"any of {', '.join(EXAMPLES)}; all by default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    parser.add_argument("--out", type=Path, default=ROOT / "runs/learning", help="delete it to start afresh")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print("| Example | Env steps | Greedy return, by seed | Mean | Training return, by seed | Diagnoses |")
    print("|---|--:|--:|--:|--:|---|")
    runs, diagnosed = {}, {}
    with ThreadPoolExecutor(options.jobs) as pool:
        started = {
            name: [pool.submit(run, name, seed, options.out) for seed in range(options.seeds)]
            for name in pick(EXAMPLES, options.examples)
        }
        for name, seeds in started.items():
            runs[name] = [seed.result() for seed in seeds]
            results = [seed["result"] for seed in runs[name]]
            greedy, training = (
                [result["metrics"][key] for result in results if result["metrics"].get(key) is not None]
                for key in ("eval/return_mean", "episode/return_mean")
            )
            cells = [f"{max(result['env_steps'] for result in results):,}", ", ".join(f"{x:.0f}" for x in greedy)]
            cells += [f"{fmean(greedy):.0f}" if greedy else "", ", ".join(f"{x:.0f}" for x in training)]
            diagnosed[name] = diagnoses(name, runs[name])
            cells.append(", ".join(diagnosed[name]) or "none")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    draw(runs, options.out / "learning.png")
    print(f"\nCurves: {options.out / 'learning.png'}")
    if any(diagnosed.values()):
        sys.exit(f"A diagnosis fired on: {', '.join(filter(diagnosed.get, diagnosed))}.")


if __name__ == "__main__":
    main()
