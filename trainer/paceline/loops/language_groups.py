"""Dividing prompts and completions among the workers that hold a language model."""

import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from paceline.data import SampleBatch
from paceline.dispatch import Recipe, WorkerGroup
from paceline.learners.group_relative import token_shares
from paceline.loops.language_worker import LanguageWorker
from paceline.plan import CPUS_PER_WORKER, Resources, recipes_of
from paceline.spec import LanguageSpec

_DECODED_PER_LEARNT = 8
"""Decoding keeps only keys and values, so it has room for this many times the tokens of a micro-batch."""
_MEANS = ("policy/kl", "policy/ratio_mean", "policy/clip_fraction")


def _prompt_columns(prompts: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    lengths = np.array([len(prompt) for prompt in prompts])
    ids = np.zeros((len(prompts), lengths.max()), np.int32)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = np.concatenate(prompts)
    return {"prompt_ids": ids, "prompt_lengths": lengths}


def _with_budget(recipe: Recipe, tokens: int) -> Recipe:
    # A row is a group already, or as much of one as fits a micro-batch, so nothing more need stay together.
    return recipe.model_copy(
        update={"keep_together": "none", "micro_batch_tokens": recipe.micro_batch_tokens or tokens}
    )


class LanguageGroups:
    """The learners generate too, unless there are rollout workers for that."""

    def __init__(self, spec: LanguageSpec, plan: Resources, device: str, cleanup: ExitStack) -> None:
        self._params, workers, recipes = spec.params, spec.workers, recipes_of(spec)
        update = _with_budget(recipes.update, spec.params.micro_batch_tokens)
        self._budget = update.micro_batch_tokens or 0
        tuned = {"accumulate": update, "generate": _with_budget(recipes.generate, _DECODED_PER_LEARNT * self._budget)}

        def group(size: int, remote: bool, team: str | None) -> WorkerGroup:
            made = WorkerGroup(
                LanguageWorker,
                size,
                "ray" if remote else "local",
                (spec, device, plan.learner_threads, team),
                cpus_per_worker=plan.learner_cpus if team else CPUS_PER_WORKER,
                gpus_per_worker=workers.gpus_per_learner if device == "cuda" else 0,
                timeout=workers.timeout,
                recipes=tuned,
                placement="together" if team else "spread",
            )
            return cleanup.enter_context(made)

        self.learners = group(workers.learners, workers.learners > 1, uuid.uuid4().hex)
        self.generators = group(workers.rollout, True, None) if workers.rollout else self.learners
        self._generators_lag = True
        self.abilities = self.learners.abilities()

    def generate(self, prompts: Sequence[np.ndarray], uniforms: np.ndarray, greedy: bool = False) -> SampleBatch:
        """Return a row for each prompt. `uniforms` are [prompts, completions of each, new tokens]."""
        if self._generators_lag and self.generators is not self.learners:
            self.generators.set_weights(self.learners.weights())  # A future: they come through the object store.
        self._generators_lag = False
        columns, (_, copies, new_tokens) = _prompt_columns(prompts), uniforms.shape
        tokens = copies * (columns["prompt_lengths"] + new_tokens)
        return self.generators.generate(SampleBatch(columns, uniforms=uniforms, lengths=tokens), greedy)

    def update(self, prompts: Sequence[np.ndarray], groups: SampleBatch, learning_rate: float) -> dict[str, float]:
        """Take one optimiser step on these groups, and return its metrics."""
        shares = token_shares(groups["completion_lengths"], groups["advantages"], self._params)
        sums: Counter[str] = Counter()
        if shares.any():
            for part in self.learners.accumulate(self._packs(SampleBatch(groups, **_prompt_columns(prompts)), shares)):
                sums.update(part)
        norm = self.learners.step(learning_rate)[0]
        self._generators_lag = True
        means = (
            {name: sums[name] / sums["tokens"] for name in _MEANS}
            if sums
            else dict(zip(_MEANS, (0, 1, 0), strict=True))
        )
        losses = ("loss/policy", "loss/kl") if self._params.kl_coef else ("loss/policy",)
        return {name: sums[name] for name in losses} | means | {"optimizer/grad_norm": norm}

    def _packs(self, groups: SampleBatch, shares: np.ndarray) -> SampleBatch:
        """Return a row for each group that has a share, or several for one that is over the budget."""
        prompts, shared = groups["prompt_lengths"], self.abilities["packed"]
        # The plain path runs the prompt again for each completion.
        once, costs = prompts * shared, groups["completion_lengths"] + prompts[:, None] * (not shared)
        rows, members = [], []
        for row in np.flatnonzero(shares.any(1)):
            room = 0
            for i, cost in enumerate(costs[row]):
                if cost > room:
                    rows.append(row)
                    members.append(np.zeros(shares.shape[1], bool))
                    room = self._budget - once[row]
                members[-1][i], room = True, room - cost
        packs = groups.take(rows)
        packs["shares"], packs["lengths"] = shares[rows] * members, once[rows] + (costs[rows] * members).sum(1)
        return packs

    def loads(self) -> dict[str, list[dict[str, float]]]:
        separate = self.generators is not self.learners
        return {"learner": self.learners.loads(), "rollout": self.generators.loads() if separate else []}
