"""Film one snapshot: `python -m paceline_server.insights.recorder FOLDER`. This runs users' code, and no Django."""

import math
import os
import sys
from pathlib import Path

import numpy as np

from paceline.run_folder import load_policy
from paceline.video import CannotRender, record_episode
from paceline_server.insights.recordings import VIDEO, Outcome


def main(folder: Path) -> None:
    os.nice(19)
    try:
        policy = load_policy(folder)
        # The first evaluation episode's seed, so that all of a run's videos start alike.
        seed = int(np.random.SeedSequence(policy.spec.seed, spawn_key=(2,)).generate_state(1)[0])
        total, length = record_episode(policy, folder / VIDEO, seed)
        outcome = Outcome(episode_return=total if math.isfinite(total) else None, length=length)
    except CannotRender as error:
        outcome = Outcome(failure=str(error), of_env=True)
    except Exception as error:
        outcome = Outcome(failure=f"The episode could not be played. {type(error).__name__}: {error}")
    outcome.save(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
