"""Submit the GRPO example to a real server, and draw its rewards."""

import argparse
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.served import Server, eventually
from paceline.spec.documents import read_file

EXAMPLE = Path(__file__).parent.parent / "examples/grpo-comparisons.yaml"
CURVES = {"reward/mean": "training, sampled", "eval/reward_mean": "held out, greedy"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks grpo_example", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/grpo.png"))
    out, spec = parser.parse_args().out, read_file(EXAMPLE)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        started = time.monotonic()
        run_id = server.submit(spec, datasets=[EXAMPLE.with_name(spec["dataset"])])
        run = eventually(lambda: time.sleep(2) or ((now := server.run(run_id))["ended_at"] and now), seconds=3600)
        print(f"{run['status']} {time.monotonic() - started:.0f} s after submission. {run['reason']}")
        reports = server.api.get(f"/runs/{run_id}/reports/").json()["results"]
    figure = Figure(figsize=(6.5, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="share of right answers", ylim=(-0.03, 1.03))
    for name, label in CURVES.items():
        points = [(report["iteration"], report["metrics"][name]) for report in reports if name in report["metrics"]]
        axes.plot(*zip(*points, strict=True), label=label, marker="o" if name.startswith("eval") else None)
        print(f"{label}: {', '.join(f'{reward:.2f} at {step}' for step, reward in points)}")
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    main()
