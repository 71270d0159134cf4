"""Env steps per second of Paceline, Stable-Baselines3 and SBX on equal work, and of Paceline through its server."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.runs import peer_rate, pick, spread, steady_rate, train
from benchmarks.served import served
from paceline.spec import load_spec

HERE = Path(__file__).parent
WORKLOADS = {path.stem: path for path in sorted((HERE / "workloads").glob("*.yaml"))}
PEERS = ("sb3", "sbx")


def measure(path: Path, repeats: int, seconds: float, through_server: bool) -> dict[str, list[float]]:
    spec, rates = load_spec(path).document(), defaultdict(list)
    train(path, "stop.iterations=1")  # Fills the compile cache.
    for _ in range(repeats):
        for peer in PEERS:
            rates[peer].append(peer_rate(peer, spec, seconds))
        reports, result = train(path)
        rates["paceline"].append(steady_rate(reports))
        if through_server:
            with served() as train_on_server:
                run = train_on_server(spec)
            assert run["weights_sha256"] == result["weights_sha256"], f"The server's run differs: {run['reason']}"
            rates["served"].append(result["train_seconds"] / run["train_seconds"])
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks training", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="how long each peer is timed, after its warm-up")
    parser.add_argument("--no-server", action="store_true", help="skip the runs through the server and Chromium")
    options = parser.parse_args()
    print(
        "| Workload | SB3 | SBX | Paceline | Ratio to the faster | Kept through the server |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, path in pick(WORKLOADS, options.workloads).items():
        rates = measure(path, options.repeats, options.seconds, not options.no_server)
        sb3, sbx, ours = rates["sb3"], rates["sbx"], rates["paceline"]
        ratio = median(ours) / max(median(sb3), median(sbx))
        cells = [name, spread(sb3), spread(sbx), spread(ours), f"**{ratio:.2f}x**", spread(rates["served"], ".0%")]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
