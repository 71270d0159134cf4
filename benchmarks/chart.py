"""Draw the README's chart from the tables in docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
ROWS = {
    "dqn-cartpole": "DQN, CartPole",
    "ppo-cartpole": "PPO, CartPole",
    "96, 32 | fp32": "GRPO, SmolLM2-135M",
    "ppo-halfcheetah": "PPO, HalfCheetah",
    "sac-pendulum": "SAC, Pendulum",
}


def ratios() -> dict[str, float]:
    """Return the bold figure of each of the rows."""
    text = (DOCS / "benchmarks.md").read_text()
    return {label: float(re.search(rf"\| {re.escape(row)} \|.*\*\*([\d.]+)x", text)[1]) for row, label in ROWS.items()}


def main() -> None:
    found = dict(sorted(ratios().items(), key=lambda item: item[1]))
    with rc_context({"font.size": 10, "svg.fonttype": "none", "svg.hashsalt": "paceline"}):
        figure = Figure((7, 2.3), layout="constrained")
        axes = figure.subplots()
        axes.bar_label(axes.barh(list(found), list(found.values()), 0.62, color="#2b55e0"), fmt="%.1fx", padding=4)
        axes.axvline(1, color="#11151c", linewidth=1)
        axes.set_xticks([1], ["the fastest peer"])
        axes.set_xlim(0, 1.1 * max(found.values()))
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        figure.savefig(DOCS / "images/speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
