"""python -m benchmarks.data [PART ...]: print each part's tables as Markdown. It needs about 9 GB of free memory."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence

from benchmarks.peer_envs import ROOT, peer_python

WITH_PEERS = ("buffers", "batches")
PARTS = (*WITH_PEERS, "scaling", "atari")


def main(parts: Sequence[str] = PARTS) -> None:
    environment = os.environ | {"PYTHONPATH": str(ROOT / "trainer"), "PYTHONWARNINGS": "ignore"}
    for part in parts:
        python = peer_python("data") if part in WITH_PEERS else sys.executable
        subprocess.run([python, "-m", f"benchmarks.data.{part}"], cwd=ROOT, env=environment, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    chosen = parser.parse_args().parts
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    main(chosen or PARTS)
