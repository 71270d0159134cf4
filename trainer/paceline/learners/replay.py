"""What the learners that draw single transitions from a buffer share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.learners.learner import Columns, Learner, floats
from paceline.nets.layers import REWARD_SCALE
from paceline.nets.models import Model
from paceline.nets.weights import Weights
from paceline.ops.returns import td_target
from paceline.spec import Spec
from paceline.spec.params import ReplayParams

CRITIC_METRICS = ("loss/q", "value/mean", "value/td_error", "optimizer/grad_norm")


class ReplayLearner(Learner):
    """With a prioritised buffer a batch has importance `weights`, and an update leaves its `td_errors` behind."""

    def __init__(self, spec: Spec, model: Model, rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__(spec, model, rng, device)
        assert isinstance(spec.params, ReplayParams) and spec.buffer
        self.rows = spec.params.batch_size
        self._prioritised = spec.buffer.uses("priority")
        if self._prioritised:
            self.state["td_errors"] = torch.zeros(self.rows, device=device)

    def td_errors(self) -> np.ndarray:
        """Return the last batch's absolute errors. The next update overwrites them."""
        return self.state["td_errors"].cpu().numpy()

    def transition_columns(self) -> Columns:
        columns = self.observation_columns(self.rows) | self.observation_columns(self.rows, following=True)
        columns["actions"] = self.spaces.actions.empty(self.rows)
        names = ["rewards", "discounts", "weights"] if self._prioritised else ["rewards", "discounts"]
        return columns | {name: floats(self.rows) for name in names}

    def fit_values(
        self,
        state: Tensors,
        batch: Tensors,
        group: str,
        values_of: Callable[[Weights], list[Tensor]],
        next_values: Tensor,
        penalty: Callable[[Tensor], Tensor],
    ) -> tuple[Tensors, Tensors]:
        """Return the changes and `CRITIC_METRICS` of one step of each critic towards the bootstrapped target."""
        w = self.weights(state, train=group)
        rewards = batch["rewards"] * w[REWARD_SCALE] if self.spec.normalize.rewards else batch["rewards"]
        targets = td_target(rewards, batch["discounts"], next_values)
        first, *others = values_of(w)
        errors = first - targets
        penalties = sum((penalty(other - targets) for other in others), penalty(errors))
        loss = (penalties * batch["weights"] if self._prioritised else penalties).mean()
        changes, norm = self.descend(state, group, self.gradient(loss, w, group), self.hyper(state))
        td_errors = errors.detach().abs()
        if self._prioritised:
            changes["td_errors"] = td_errors
        return changes, dict(zip(CRITIC_METRICS, (loss, first.detach().mean(), td_errors.mean(), norm), strict=True))

    def follow(self, state: Tensors, changes: Tensors, tau: Tensor) -> Tensors:
        """Return each target network moved a share `tau` of the way to its changed group."""
        return {f"{group}.target": state[f"{group}.target"].lerp(changes[group], tau) for group in self.targets}
