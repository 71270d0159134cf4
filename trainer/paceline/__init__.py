"""Paceline's library: train an agent or have a server do it, and use its policy. Names are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paceline.client import Client
    from paceline.export import export_policy
    from paceline.local import train, train_all
    from paceline.policy import Policy
    from paceline.policy.evaluation import evaluate
    from paceline.spec import SpecError
    from paceline.storage.run_folder import load_policy

_HOMES = {
    "Client": "client",
    "Policy": "policy",
    "SpecError": "spec",
    "evaluate": "policy.evaluation",
    "export_policy": "export",
    "load_policy": "storage.run_folder",
    "train": "local",
    "train_all": "local",
}
__all__ = ["Client", "Policy", "SpecError", "evaluate", "export_policy", "load_policy", "train", "train_all"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("paceline")
    if name not in _HOMES:
        raise AttributeError(f"module 'paceline' has no attribute {name!r}")
    return getattr(import_module(f"paceline.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
