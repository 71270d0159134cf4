"""Write comparisons.csv, the questions of grpo-comparisons.yaml."""

import csv
import itertools
import random
from pathlib import Path

rng = random.Random(0)
with Path(__file__).with_name("comparisons.csv").open("w", newline="") as file:
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(["prompt", "answer"])
    # Each pair once, so that a held-out question is not a trained one turned round.
    for pair in rng.sample(list(itertools.combinations(range(10, 100), 2)), 800):
        first, second = rng.sample(pair, 2)
        rows.writerow([f"Which is smaller, {first} or {second}? Answer:", min(pair)])
