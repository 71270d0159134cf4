"""Time Paceline and its peers back to back, or measure how well its examples learn. Run it on an idle machine."""

import argparse
import runpy
import sys

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "suite", nargs="?", default="training", choices=["training", "learning", "grpo", "grpo_example", "data", "dispatch"]
)
parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the suite; see SUITE --help")
chosen = parser.parse_args()
sys.argv[1:] = chosen.arguments
runpy.run_module(f"benchmarks.{chosen.suite}", run_name="__main__")
