"""Plan a JSON list of specs from standard input, which lets a server keep users' code out of its own process."""

import json
import os
import sys

from paceline.plan import plan_run
from paceline.spec import AnySpec, SpecError, parse_spec


def _needs(spec: AnySpec) -> dict[str, float]:
    plan = plan_run(spec)
    gpus = plan.wanted_gpus if spec.device == "cuda" else 0
    return {"threads": plan.threads, "cpus": plan.cpus, "gpus": gpus, "wanted_gpus": plan.wanted_gpus}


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
