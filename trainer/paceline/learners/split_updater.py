"""Updates in two halves, so that gradients can be added up over parts of a batch, workers or machines."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from paceline.compile.step import Step, Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import Learner, Objective
from paceline.learners.updater import FlatWeights, LocalUpdater


class SplitUpdater(LocalUpdater):
    """`GROUP.pending` holds an objective's gradient and then its sums, so that one message carries both.

    `rows` is the most env steps in one part, and parts are cut from what `Learner.for_splitting` returns.
    """

    def __init__(self, learner: Learner, rows: int, initial: FlatWeights, device: str = "cpu") -> None:
        super().__init__(learner, rows, initial, device)
        columns, state = learner.columns(rows), self.state
        blank = {name: torch.zeros_like(torch.from_numpy(array), device=device) for name, array in columns.items()}
        self._sums: dict[str, list[str]] = {}
        for objective in learner.objectives:
            gradient, sums, _ = learner.differentiate(objective, state, blank)
            self._sums[objective.group] = list(sums)
            state[f"{objective.group}.pending"] = gradient.new_zeros(len(gradient) + len(sums))
        self._halves = {
            objective.group: (
                Step(f"{objective.group} gradient", partial(self._accumulate, objective), state, columns),
                Step(objective.group, partial(self._apply, objective), state, {}),
            )
            for objective in learner.objectives
        }
        self.steps = [step for halves in self._halves.values() for step in halves]

    def update_together(self, parts: Sequence[SampleBatch], add_up: Callable[[Tensor], object]) -> list[Tensor]:
        """Learn from these parts and the other workers'. Return each part's TD errors if the buffer is prioritised.

        `add_up` sums a tensor over the workers, in place. It is called equally often whatever the parts, if any, are.
        """
        errors = []
        for objective in self.learner.objectives:
            if self.updates % objective.every:
                continue
            accumulate, apply = self._halves[objective.group]
            for part in parts:
                accumulate(part)
                if self.learner.prioritised and objective is self.learner.objectives[0]:
                    errors.append(self.state["td_errors"][: len(part)].clone())
            add_up(self.state[f"{objective.group}.pending"])
            apply({})
        self.updates += 1
        return errors

    def gradient(self, batch: SampleBatch) -> SampleBatch:
        """Return what `update` takes, for a learner with one objective. Nothing here changes."""
        ((group, (accumulate, _)),) = self._halves.items()
        pending = self.state[f"{group}.pending"].zero_()
        accumulate(self.learner.for_splitting(batch))
        return SampleBatch(gradient=pending.cpu().numpy())

    def update(self, batch: SampleBatch) -> None:
        """Apply a gradient that another updater worked out."""
        self.update_together([], lambda pending: pending.copy_(torch.tensor(batch["gradient"])))

    def _accumulate(self, objective: Objective, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        gradient, sums, errors = self.learner.differentiate(objective, state, batch)
        name = f"{objective.group}.pending"
        return errors | {name: state[name] + torch.cat([gradient, *(x.reshape(1) for x in sums.values())])}, {}

    def _apply(self, objective: Objective, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        name, size = f"{objective.group}.pending", len(state[objective.group])
        sums = dict(zip(self._sums[objective.group], state[name][size:].unbind(), strict=True))
        changes, metrics = self.learner.optimise(objective, state, state[name][:size], sums)
        return changes | {name: torch.zeros_like(state[name])}, metrics
