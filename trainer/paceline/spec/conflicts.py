"""The problems that lie between a spec's fields, each of which is valid on its own."""

from typing import TYPE_CHECKING

from paceline.spec.defaults import PROFILES
from paceline.spec.errors import Problem
from paceline.spec.language import HeldOutEvaluation
from paceline.spec.params import OnPolicyParams, PolicyGradientParams, QParams
from paceline.spec.sections import Evaluation

if TYPE_CHECKING:
    from paceline.spec.experiment import LanguageSpec, Spec


def agent_conflicts(spec: "Spec") -> list[Problem]:
    problems = []
    algorithm, params = spec.algorithm, spec.params
    if not spec.evaluation.every_steps and dict(spec.evaluation) != dict(Evaluation.model_construct()):
        problems.append(Problem("evaluation.every_steps", "is required: without it nothing is evaluated."))
    if spec.profile.asynchronous and spec.workers.rollout == 0:
        problems.append(Problem("workers.rollout", f"{algorithm} is asynchronous, and needs at least 1."))
    if spec.profile.asynchronous and spec.workers.learners > 1:
        problems.append(Problem("workers.learners", f"{algorithm} is asynchronous, and has one learner."))
    if spec.network.memory and not isinstance(params, OnPolicyParams):
        recurrent = [name for name, profile in PROFILES.items() if issubclass(profile.params, OnPolicyParams)]
        problems.append(Problem("network.memory", f"{algorithm} has no recurrent form. Try {', '.join(recurrent)}."))
    if spec.network.shared_hidden and not isinstance(params, OnPolicyParams):
        problems.append(Problem("network.shared_hidden", f"{algorithm} shares no layers. List them under hidden."))
    if spec.network.critic_hidden is not None and isinstance(params, QParams):
        problems.append(Problem("network.critic_hidden", f"{algorithm} has one network, which hidden describes."))
    if spec.network.memory and isinstance(params, PolicyGradientParams):
        rollout, sequence = params.rollout_length, params.sequence_length
        if rollout > sequence and rollout % sequence:
            problems.append(Problem("params.sequence_length", f"{sequence} does not divide rollout_length {rollout}."))
    if spec.buffer and isinstance(params, OnPolicyParams) and spec.buffer.uses("priority"):
        problems.append(Problem("buffer.middleware", f"{algorithm} has no TD errors for priority to go by."))
    return problems


def language_conflicts(spec: "LanguageSpec") -> list[Problem]:
    problems = []
    size, prompts = spec.buffer.size, spec.params.prompts_per_step
    if spec.buffer.uses("priority"):
        problems.append(Problem("buffer.middleware", "grpo has no TD errors for priority to go by."))
    asked = spec.dataset.held_out or dict(spec.evaluation) != dict(HeldOutEvaluation.model_construct())
    if asked and not spec.evaluation.every_steps:
        problems.append(Problem("evaluation.every_steps", "is required: without it nothing is evaluated."))
    if size < prompts:
        problems.append(Problem("buffer.size", f"holds {size} groups, and one step makes {prompts}."))
    return problems
