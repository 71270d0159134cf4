"""Env steps per second of every algorithm, eager and traced, beside the peers that can do the same work."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.runs import peer_rate, steady_rate, train
from benchmarks.served import Server, eventually
from paceline.spec import parse_spec, read_document

HERE = Path(__file__).parent
CASES = read_document((HERE / "cases.yaml").read_text())
PEERS = {"sb3": "SB3", "sbx": "SBX", "rllib": "RLlib"}


def by_command(spec: dict) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "spec.json")).write_text(json.dumps(spec))
        return steady_rate(train(path)[0])


def by_function(spec: dict) -> float:
    with tempfile.TemporaryDirectory() as out:
        script = "import json, sys, paceline; paceline.train(json.loads(sys.argv[1]), sys.argv[2])"
        subprocess.run([sys.executable, "-c", script, json.dumps(spec), out], capture_output=True, check=True)
        return steady_rate([json.loads(line) for line in Path(out, "reports.jsonl").read_text().splitlines()])


def by_server(spec: dict, server: Server) -> float:
    code = [Path(file) for file in spec["code"]]
    run = server.submit(spec | {"code": [file.name for file in code]}, code)
    eventually(lambda: server.run(run)["ended_at"])
    return steady_rate(server.api.get(f"/runs/{run}/reports/").json()["results"])


def against_peers(specs: dict[str, dict]) -> None:
    print("| Case | Peers | Eager | Ratio to eager peers | Traced | Ratio to all |\n|---|---|--:|--:|--:|--:|")
    for name, spec in specs.items():
        peers = {peer: peer_rate(peer, spec, spec["stop"]["seconds"]) for peer in CASES[name]["peers"]}
        cells = [name, ", ".join(f"{PEERS[peer]} {rate:,.0f}" for peer, rate in peers.items()) or "none has it"]
        for traced, rivals in ((False, peers.keys() - {"sbx"}), (True, peers)):
            ours = by_command(spec | {"compile": traced})
            cells += [f"{ours:,.0f}", f"{ours / max(map(peers.get, rivals)):.1f}x" if rivals else ""]
        print(f"| {' | '.join(cells)} |", flush=True)


def through_interfaces(specs: dict[str, dict]) -> None:
    print("| Case, traced | `paceline train` | `paceline.train` | Server |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for name, spec in specs.items():
            rates = by_command(spec), by_function(spec), by_server(spec, server)
            print(f"| {name} | {' | '.join(f'{rate:,.0f}' for rate in rates)} |", flush=True)
            time.sleep(2)  # The server starts its next trainer.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks cases", description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the cases whose names hold one of these")
    parser.add_argument("--seconds", type=float, default=2, help="how long each is timed")
    parser.add_argument("--interfaces", action="store_true", help="compare our own interfaces, and not the peers")
    options = parser.parse_args()
    # No peer keeps running statistics unless it is told to.
    plain = {"normalize": {"observations": False, "rewards": False}, "stop": {"seconds": options.seconds}}
    names = [name for name in CASES if not options.words or any(word in name for word in options.words)]
    specs = {name: parse_spec(CASES[name]["spec"] | plain | {"compile": True}, HERE).document() for name in names}
    (through_interfaces if options.interfaces else against_peers)(specs)


if __name__ == "__main__":
    main()
