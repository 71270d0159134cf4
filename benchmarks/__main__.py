"""Time Paceline and its peers back to back, or measure how well its examples learn. Run it on an idle machine."""

import argparse
import runpy
import sys
from pathlib import Path

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
folder = Path(__file__).parent
suites = [path.stem for path in folder.glob("[a-z]*.py") if "\ndef main(" in path.read_text()]
parser.add_argument("suite", nargs="?", default="training", choices=sorted([*suites, "data"]))
parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the suite; see SUITE --help")
chosen = parser.parse_args()
sys.argv[1:] = chosen.arguments
runpy.run_module(f"benchmarks.{chosen.suite}", run_name="__main__")
