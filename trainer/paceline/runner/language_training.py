"""Post-training a language model: generate groups, score them, pass them through the buffer, and learn."""

import math
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from paceline.collectors.collector import Fragment
from paceline.data import NotEnoughRows, SampleBatch
from paceline.envs import global_generators
from paceline.learners.group_relative import group_advantages
from paceline.lm.rewards import Completion
from paceline.lm.task import Prompts
from paceline.loops.feeds.feed import VersionedBuffer
from paceline.loops.language_groups import LanguageGroups
from paceline.plan import LanguagePlan
from paceline.runner.training import Snapshot, Training
from paceline.spec import LanguageSpec, SpecError
from paceline.spec.events import SampleGroup, Samples
from paceline.storage.run_folder import MODEL

_GROUP_WINDOW = 20
_GROUPS_SHOWN = 2
_STEPS_TO_FIRST_SCORE = 3


def _mean(values: np.ndarray) -> float:
    scored = values[~np.isnan(values)]
    return float(scored.mean()) if scored.size else math.nan


class LanguageTraining(Training):
    """A step is an iteration, and an env step a generated token."""

    score_metric = "eval/reward_mean"
    pretrained = True
    counters = (*Training.counters, "_updates")

    def __init__(self, spec: LanguageSpec, plan: LanguagePlan, device: str, cleanup: ExitStack) -> None:
        super().__init__(plan)
        self.spec, self._task, self._params = spec, plan.task, spec.params
        self._groups = LanguageGroups(spec, plan, device, cleanup)
        self._buffer = VersionedBuffer(spec.buffer, spec.buffer.size, spec.seed, versioned=True)
        self._updates, self._digest = 0, plan.task.digest()
        self._recent: deque[float] = deque(maxlen=_GROUP_WINDOW)
        self._metrics: dict[str, float] = {}
        self._shown: list[SampleGroup] = []
        self._diverged: str | None = None

    @property
    def updates(self) -> int:
        return self._updates

    @property
    def steps(self) -> int:
        return self.iterations

    def start(self, state: Any = None, bulk: Any = None) -> None:
        if state:
            if bulk is None:
                raise SpecError.at(
                    "resume", "only a run's newest checkpoint keeps the optimiser, and so can be resumed."
                )
            if state["task"] != self._digest:
                raise SpecError.at(
                    "dataset", "its rows, or which are held out, changed. To go on, use this run's folder as model."
                )
            self.restore_counters(state)
            self._recent.extend(state["recent"])
            self._remember([])
            self._buffer.rows.load_state_dict(bulk["buffer"])
            self._groups.learners.load_state_dict(bulk["learner"])
        abilities = self._groups.abilities
        if not abilities["packed"]:
            self.notify("This architecture cannot share a prompt among its completions, so it learns more slowly.")
        if self.spec.precision == "bf16" and not abilities["bf16"]:
            self.notify("This processor has no bfloat16 instructions, so the run uses float32, which is faster on it.")
        if self.spec.compile is True:
            self.notify("Language models run eagerly: compile has no effect on them.")

    def advance(self) -> None:
        params, prompts, started = self._params, self._task.training, time.perf_counter()
        rows = self._next_prompts()
        rng = np.random.default_rng([self.spec.seed, 1, self.iterations])
        uniforms = rng.random((len(rows), params.group_size, params.max_new_tokens), np.float32)
        groups, self._metrics = self._play(prompts, rows, uniforms, held_out=False)
        self.collect_seconds += time.perf_counter() - started
        self.env_steps += int(groups["completion_lengths"].sum())
        self._remember([_mean(rewards) for rewards in groups["rewards"]])
        if self.iterations + 1 >= _STEPS_TO_FIRST_SCORE and not self._recent:
            raise SpecError.at("rewards", f"gave no completion a score in {_STEPS_TO_FIRST_SCORE} steps.")
        self._buffer.add(Fragment(groups, 0, [], self._updates))

        learning_rate, updates = params.learning_rate.at(self.iterations), []
        for _ in range(self.spec.buffer.uses_per_row):
            try:
                drawn = self._buffer.draw(len(rows), self._updates, replace=False, at_most=True).data
            except NotEnoughRows:
                break
            update = self._groups.update([prompts.tokens[row] for row in drawn["row"]], drawn, learning_rate)
            updates.append(update | {"policy/lag": drawn["lag"].mean()})
            self._updates += 1
        learnt = {name: fmean(update[name] for update in updates) for name in (updates[0] if updates else ())}
        self._diverged = next((name for name, value in learnt.items() if not math.isfinite(value)), None)
        self._metrics |= learnt | {"optimizer/learning_rate": learning_rate}
        self.iterations += 1

    def _next_prompts(self) -> np.ndarray:
        """Return the step's rows. Each pass over the dataset has an order of its own."""
        count, size = self._params.prompts_per_step, len(self._task.training)
        first, offset = divmod(self.iterations * count, size)
        passes = range(first, first + math.ceil((offset + count) / size))
        orders = [np.random.default_rng([self.spec.seed, 0, number]).permutation(size) for number in passes]
        return np.concatenate(orders)[offset : offset + count]

    def _play(
        self, prompts: Prompts, rows: np.ndarray, uniforms: np.ndarray, held_out: bool
    ) -> tuple[SampleBatch, dict[str, float]]:
        """Return a scored group for each of these rows, and their metrics."""
        groups = self._groups.generate([prompts.tokens[row] for row in rows], uniforms, greedy=held_out)
        lengths, finished, completions = groups["completion_lengths"], groups["finished"], []
        for (group, i), length in np.ndenumerate(lengths):
            ids = groups["completion_ids"][group, i, :length].tolist()
            text = self._task.tokenizer.decode(ids[:-1] if finished[group, i] else ids, skip_special_tokens=True)
            completions.append(Completion(prompts.examples[rows[group]], text, ids))
        # For rewards that draw from the global generators.
        global_generators.seed(int(np.random.SeedSequence([self.spec.seed, 2, self.iterations]).generate_state(1)[0]))
        totals, parts = self._task.rewards(completions, self.iterations)
        for name in (name for name, part in parts.items() if np.isnan(part).all()):
            self.notify(f"The reward {name} gave only None or NaN for a whole batch of completions.")
        rewards = totals.reshape(lengths.shape)
        advantages = group_advantages(rewards, self._params)
        groups.update(row=rows, rewards=rewards, advantages=advantages)

        texts = np.array([completion.text for completion in completions], object).reshape(lengths.shape)
        self._shown += [
            SampleGroup(
                prompt=self._task.tokenizer.decode(prompts.tokens[rows[group]]),
                completions=texts[group].tolist(),
                rewards=rewards[group].tolist(),
                advantages=advantages[group].tolist(),
                held_out=held_out,
            )
            for group in range(min(_GROUPS_SHOWN, len(rows)))
        ]
        metrics = {"reward/mean": _mean(totals)} | {f"reward/{name}": _mean(part) for name, part in parts.items()}
        metrics |= {"completion/length_mean": lengths.mean(), "completion/truncated": 1 - finished.mean()}
        if not held_out:
            generated = np.arange(groups["log_probs"].shape[2]) < lengths[..., None]
            metrics["policy/entropy"] = -groups["log_probs"][generated].mean()
            metrics["groups/zero_variance"] = 1 - advantages.any(1).mean()
        return groups, metrics

    def _remember(self, group_means: list[float]) -> None:
        self._recent.extend(mean for mean in group_means if not math.isnan(mean))
        if len(self._recent) == _GROUP_WINDOW:
            self.return_mean = fmean(self._recent)

    def evaluate(self) -> dict[str, float]:
        prompts = self._task.held_out
        uniforms = np.zeros((len(prompts), 1, self._params.max_new_tokens), np.float32)
        _, metrics = self._play(prompts, np.arange(len(prompts)), uniforms, held_out=True)
        return {f"eval/{name.replace('/', '_')}": value for name, value in metrics.items()}

    def metrics(self) -> dict[str, float | None]:
        return dict(self._metrics)

    def buffer_stats(self) -> dict[str, Any]:
        return self._buffer.rows.stats()

    def loads(self) -> dict[str, list[dict[str, float]]]:
        return self._groups.loads()

    def samples(self, seq: int) -> Samples:
        shown, self._shown = self._shown, []
        return Samples(seq=seq, groups=shown)

    def snapshot(self) -> Snapshot:
        files = self._groups.learners.files()

        def write(folder: Path) -> None:
            for name, content in files.items():
                (path := folder / MODEL / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)

        return write

    def divergence(self) -> str | None:
        return self._diverged

    def weights_sha256(self) -> str:
        return self._groups.learners.weights_sha256()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"recent": list(self._recent), "task": self._digest}

    def bulk_state(self) -> Any:
        return {"buffer": self._buffer.rows.state_dict(), "learner": self._groups.learners.state_dict()}
