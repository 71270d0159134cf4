"""Plan a JSON list of specs from standard input, which lets a server keep users' code out of its own process."""

import json
import os
import sys
from typing import Any

from paceline.plan import LanguagePlan, Plan, plan_run
from paceline.plan.memory import agent_memory, language_memory
from paceline.spec import AnySpec, LanguageSpec, SpecError, parse_spec


def _needs(spec: AnySpec) -> dict[str, Any]:
    """`subject` differs between two specs if weights that were trained for one cannot go on with the other."""
    plan = plan_run(spec)
    if isinstance(spec, LanguageSpec):
        assert isinstance(plan, LanguagePlan)
        memory, memory_with_gpus = (language_memory(spec, on_gpu) for on_gpu in (False, True))
        subject = plan.task.digest()
    else:
        assert isinstance(plan, Plan)
        memory = memory_with_gpus = agent_memory(spec, plan.spaces)
        subject = repr(plan.spaces)
    return {
        "threads": plan.threads,
        "cpus": plan.cpus,
        "gpus": plan.wanted_gpus if spec.device == "cuda" else 0,
        "wanted_gpus": plan.wanted_gpus,
        "memory": memory,
        "memory_with_gpus": memory_with_gpus,
        "subject": subject,
    }


def main() -> None:
    # Whatever users' code prints goes to standard error, and so cannot corrupt the answer.
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with answer:
        try:
            plans = [_needs(parse_spec(document)) for document in json.load(sys.stdin)]
        except SpecError as error:
            json.dump({"problems": [problem._asdict() for problem in error.problems]}, answer)
        else:
            json.dump({"plans": plans}, answer)


if __name__ == "__main__":
    main()
