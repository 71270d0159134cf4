"""The spec's JSON schema, from which the dashboard's form and the manual's reference are made."""

from typing import Any

from paceline.spec.defaults import PROFILES
from paceline.spec.experiment import LanguageSpec, Spec, parse_spec


def _defaults(algorithm: str, **required: Any) -> dict[str, Any]:
    spec = parse_spec({"algorithm": algorithm, **required})
    return spec.model_dump(mode="json", exclude={"name", "seeds", *required})


def spec_schema() -> dict[str, Any]:
    """Return the spec's JSON schema. Under `algorithms` are each one's `params` schema and all its defaults.

    A language model's spec has other keys. Its schema, with its `defaults`, is under `grpo`.
    """
    algorithms = {
        name: {"params": profile.params.model_json_schema(), "defaults": _defaults(name, env="Any-v0")}
        for name, profile in PROFILES.items()
    }
    grpo = LanguageSpec.model_json_schema() | {"defaults": _defaults("grpo", model="any", dataset="any", rewards="any")}
    return Spec.model_json_schema() | {"algorithms": algorithms, "grpo": grpo}
