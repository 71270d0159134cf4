"""Going on from a checkpoint that was written under other settings."""

import json
from typing import Any

import numpy as np

from paceline.spec import Spec
from paceline.spec.forks import SHAPE_THE_EPISODES, SHAPE_THE_ROWS, changes


def adapt(spec: Spec, state: dict[str, Any], bulk: Any) -> Any:
    """Take out of an agent's checkpoint what `spec` cannot use, with a notice. Return what is left of `bulk`."""
    training, changed = state["training"], list(changes(json.loads(state["spec"]), spec.document()))
    if any(change.path == "seed" for change in changed):
        training["rng"] = np.random.default_rng([spec.seed, training["env_steps"]]).bit_generator.state
    if paths := [change.path for change in changed if change.is_within(SHAPE_THE_EPISODES)]:
        training["workers"]["workers"] = None
        training["notices"].append(f"The fork changed {', '.join(paths)}, so the episodes under way were dropped.")
    if bulk is not None and (paths := [change.path for change in changed if change.is_within(SHAPE_THE_ROWS)]):
        training["notices"].append(f"The fork changed {', '.join(paths)}, so the buffer's rows were dropped.")
        return None
    return bulk
