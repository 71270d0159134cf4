"""A trained policy: raw observations in, the env's own actions out. Without images it needs no torch."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium

from paceline.data.archive import load_tree, save_tree
from paceline.envs.making import build_env
from paceline.envs.spaces import Actions, Leaf, Observations, Spaces
from paceline.envs.user_code import Sources, import_code, imported_code, read_code
from paceline.nets.backend import Backend
from paceline.nets.models import Model, build_model
from paceline.nets.weights import Weights
from paceline.spec import Spec, parse_spec

FORMAT = 1
"""Of policies and checkpoints."""
CODE = "code"
"""Beside a downloaded policy, the run's uploaded files, with the neighbours that they import."""
TRUST = "To allow that, pass --trust-code, or trust_code=True in Python."


def read_versioned(path: Path) -> dict[str, Any]:
    tree = load_tree(path)
    if not isinstance(tree, dict) or "format" not in tree:
        raise ValueError(f"{path} is not part of a Paceline checkpoint.")
    if tree["format"] > FORMAT:
        raise ValueError(f"{path} has format {tree['format']}, and this Paceline reads up to {FORMAT}. Upgrade it.")
    return tree


class Policy:
    def __init__(self, spec: Spec, model: Model, weights: Weights, code: Sources | None = None) -> None:
        self.spec, self.weights = spec, weights
        self._code = (imported_code() if spec.code else {}) if code is None else code
        """The spec's files as they were in training. They are saved with the weights, so that these can travel."""
        self.model, self._memory = model, model.initial_memory(1)
        self._trusted = code is None

    def act(self, observation: Any) -> Any:
        """Return the greedy action for one observation of the env that `make_env` gives."""
        model, spaces = self.model, self.model.spaces
        features, self._memory = model.observe(self.weights, spaces.observations.encode(observation), self._memory)
        return spaces.actions.decode(model.act(self.weights, features, 0))[0]

    def reset(self) -> None:
        """Forget the episode so far. A recurrent policy needs this before each new episode."""
        self._memory = self.model.initial_memory(1)

    def make_env(self, **kwargs: Any) -> gymnasium.Env:
        """Return the env as training saw it. This runs the code that the spec names."""
        # As the files are now, so that a mended `render` counts. A network must stay the one that the weights fit.
        at_hand = all(map(Path.is_file, self._code)) and not self.spec.custom_networks
        if not (at_hand or self._trusted):
            raise ValueError(f"The env's code is only inside the policy's file, and would run on this machine. {TRUST}")
        import_code(read_code(list(self._code)) if at_hand else self._code)
        return build_env(self.spec.env, **kwargs)

    def save(self, path: str | os.PathLike[str]) -> None:
        spec, spaces = self.spec.document(), asdict(self.model.spaces)
        code = {str(file): source for file, source in self._code.items()}
        save_tree(path, {"format": FORMAT, "spec": spec, "code": code, "spaces": spaces, "weights": dict(self.weights)})

    @classmethod
    def load(cls, path: Path, trust_code: bool = False) -> "Policy":
        """Read a saved policy. Code inside the file runs only with `trust_code`."""
        saved = read_versioned(path)
        if not {"spec", "code", "spaces", "weights"} <= saved.keys():
            raise ValueError(f"{path} holds no policy.")
        leaves = tuple(Leaf(**leaf) for leaf in saved["spaces"]["observations"]["leaves"])
        spec = parse_spec(saved["spec"])
        assert isinstance(spec, Spec)
        code = {Path(file): source for file, source in saved["code"].items()}
        if all((path.parent / CODE / file.name).is_file() for file in code):
            code = {(path.parent / CODE / file.name).resolve(): source for file, source in code.items()}
        if spec.custom_networks:
            if not trust_code:
                raise ValueError(f"{path} has its author's own network, whose code would run on this machine. {TRUST}")
            import_code(code)
        model = build_model(spec, Spaces(Observations(leaves), Actions(**saved["spaces"]["actions"])))
        policy = cls(spec, model, Weights(Backend(), saved["weights"]), code)
        policy._trusted = trust_code
        return policy
