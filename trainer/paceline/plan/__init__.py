"""Checking a spec against the real world, and the choices that follow from it alone. Nothing here starts Ray."""

from paceline.plan.agents import NO_COMPILER, Plan, learner_recipe, plan_agent
from paceline.plan.language import LanguagePlan, plan_language
from paceline.plan.resources import CPUS_PER_WORKER, Resources, recipes_of
from paceline.plan.sizes import batch_rows, iteration_steps, rollout_length, sequence_length
from paceline.spec import AnySpec, LanguageSpec

__all__ = [
    "CPUS_PER_WORKER",
    "NO_COMPILER",
    "LanguagePlan",
    "Plan",
    "Resources",
    "batch_rows",
    "iteration_steps",
    "learner_recipe",
    "plan_run",
    "recipes_of",
    "rollout_length",
    "sequence_length",
]


def plan_run(spec: AnySpec) -> Resources:
    """Decide how one run goes. Raise SpecError if what it names cannot be had or does not suit it, or cannot fit."""
    return plan_language(spec) if isinstance(spec, LanguageSpec) else plan_agent(spec)
