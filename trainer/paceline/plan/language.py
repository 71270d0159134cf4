"""Checking a language model's spec against its data, rewards and tokenizer."""

from dataclasses import dataclass

from paceline.lm.task import Task, load_task
from paceline.plan.resources import Resources, allot, import_spec_code, recipes_of
from paceline.spec import LanguageSpec, SpecError

_MOST_THREADS = 32


@dataclass(frozen=True, kw_only=True)
class LanguagePlan(Resources):
    task: Task


def plan_language(spec: LanguageSpec) -> LanguagePlan:
    recipes, workers = recipes_of(spec), spec.workers
    if "error" in (recipes.update.remainder, recipes.generate.remainder) and max(workers.learners, workers.rollout) > 1:
        raise SpecError.at("dispatch", "remainder error cannot hold: how many groups have a signal varies by step.")
    resources = allot(spec, _MOST_THREADS * workers.learners, gpu_pays=True)
    return LanguagePlan(**resources, code=import_spec_code(spec), task=load_task(spec))
