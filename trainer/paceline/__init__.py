"""Paceline's library: train an agent, and load its policy. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paceline.local import train, train_all
    from paceline.policy import Policy
    from paceline.run_folder import load_policy
    from paceline.spec import SpecError

_HOMES = {"Policy": "policy", "SpecError": "spec", "load_policy": "run_folder", "train": "local", "train_all": "local"}
__all__ = ["Policy", "SpecError", "load_policy", "train", "train_all"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'paceline' has no attribute {name!r}")
    return getattr(import_module(f"paceline.{_HOMES[name]}"), name)
