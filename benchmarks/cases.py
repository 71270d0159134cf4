"""Env steps per second of every algorithm, eager and traced, beside the peers that can do the same work."""

import argparse
import json
import multiprocessing
import tempfile
from contextlib import nullcontext
from pathlib import Path

import paceline
from benchmarks.runs import peer_rate, steady_rate, train
from benchmarks.served import Server, eventually
from paceline.spec import parse_spec, read_document

HERE = Path(__file__).parent
CASES = read_document((HERE / "cases.yaml").read_text())
EAGER_PEERS = {"sb3", "rllib"}


def by_command(spec: dict) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "spec.json")).write_text(json.dumps(spec))
        return steady_rate(train(path)[0])


def by_function(spec: dict) -> float:
    with tempfile.TemporaryDirectory() as out:
        paceline.train(spec, out)
        return steady_rate([json.loads(line) for line in Path(out, "reports.jsonl").read_text().splitlines()])


def by_server(spec: dict, server: Server) -> float:
    code = [Path(file) for file in spec["code"]]
    run = server.submit(spec | {"code": [file.name for file in code]}, code)
    eventually(lambda: server.run(run)["ended_at"])
    return steady_rate(server.api.get(f"/runs/{run}/reports/").json()["results"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks cases", description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the cases whose names hold one of these")
    parser.add_argument("--seconds", type=float, default=2, help="how long each is timed")
    parser.add_argument("--interfaces", action="store_true", help="also time paceline.train and the server, traced")
    options = parser.parse_args()
    columns = ["Case", "Peers", "Eager", "Ratio to eager peers", "Traced", "Ratio to all"]
    columns += ["`paceline.train`", "Server"] * options.interfaces
    print(f"| {' | '.join(columns)} |\n|---|---|{'--:|' * (len(columns) - 2)}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) if options.interfaces else nullcontext() as server,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh_process,
    ):
        for name, case in CASES.items():
            if options.words and not any(word in name for word in options.words):
                continue
            # No peer keeps running statistics unless it is told to.
            plain = {"normalize": {"observations": False, "rewards": False}, "stop": {"seconds": options.seconds}}
            spec = parse_spec(case["spec"] | plain, HERE).document() | {"compile": True}
            peers = {peer: peer_rate(peer, spec, options.seconds) for peer in case["peers"]}
            eager, traced = by_command(spec | {"compile": False}), by_command(spec)
            cells = [name, ", ".join(f"{peer} {rate:,.0f}" for peer, rate in peers.items()) or "none has it"]
            for ours, rivals in ((eager, EAGER_PEERS & peers.keys()), (traced, peers)):
                cells += [f"{ours:,.0f}", f"{ours / max(map(peers.get, rivals)):.1f}x" if rivals else ""]
            if server:
                others = fresh_process.apply(by_function, [spec]), by_server(spec, server)
                cells += [f"{rate / traced:.0%}" for rate in others]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
