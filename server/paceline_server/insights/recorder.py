"""Film one snapshot: `python -m paceline_server.insights.recorder FOLDER`. This runs users' code, and no Django."""

import math
import os
import sys
from pathlib import Path

from paceline.policy.evaluation import evaluation_seeds
from paceline.policy.video import CannotRender, record_episode
from paceline.storage.run_folder import load_policy
from paceline_server.insights.recordings import VIDEO, Outcome

_NICENESS = 10
"""About a tenth of a core that a trainer wants too. At the very lowest priority, a busy server would film nothing."""


def main(folder: Path) -> None:
    os.nice(_NICENESS)
    try:
        policy = load_policy(folder, trust_code=True)  # Its owner was allowed to run it here.
        total, length = record_episode(policy, folder / VIDEO, evaluation_seeds(policy.spec)[0])
        outcome = Outcome(episode_return=total if math.isfinite(total) else None, length=length)
    except CannotRender as error:
        outcome = Outcome(failure=str(error), of_env=True)
    except Exception as error:
        outcome = Outcome(failure=f"The episode could not be played. {type(error).__name__}: {error}")
    outcome.save(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
