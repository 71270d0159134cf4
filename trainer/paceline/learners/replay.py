"""What the learners that draw single transitions from a buffer share."""

from collections.abc import Callable

from torch import Tensor

from paceline.compile.step import Tensors
from paceline.learners.learner import Columns, Learner, Loss, floats
from paceline.nets.layers import REWARD_SCALE
from paceline.nets.weights import Weights
from paceline.ops.losses import mean
from paceline.ops.returns import td_target


class ReplayLearner(Learner):
    """With a prioritised buffer, a batch has importance `weights`."""

    def columns(self, rows: int) -> Columns:
        columns = self.observation_columns(rows) | self.observation_columns(rows, following=True)
        names = ["rewards", "discounts", "share", "weights"] if self.prioritised else ["rewards", "discounts", "share"]
        return columns | {"actions": self.spaces.actions.empty(rows)} | {name: floats(rows) for name in names}

    def value_loss(
        self, batch: Tensors, w: Weights, values: list[Tensor], next_values: Tensor, penalty: Callable[[Tensor], Tensor]
    ) -> Loss:
        """Return the loss of each critic's `values` against the bootstrapped target."""
        rewards = batch["rewards"] * w[REWARD_SCALE] if self.spec.normalize.rewards else batch["rewards"]
        targets, share = td_target(rewards, batch["discounts"], next_values), batch["share"]
        errors, *others = (value - targets for value in values)
        penalties = sum(map(penalty, others), penalty(errors))
        loss, td_errors = (
            mean(penalties, share * batch["weights"] if self.prioritised else share),
            errors.detach().abs(),
        )
        sums = {"loss/q": loss, "value/mean": mean(values[0].detach(), share), "value/td_error": mean(td_errors, share)}
        return Loss(loss, sums, td_errors)

    def follow(self, state: Tensors) -> Tensors:
        """Return each target network moved a share `tau` of the way to its group."""
        tau = self.hyper(state).tau
        return {f"{group}.target": state[f"{group}.target"].lerp(state[group], tau) for group in self.targets}
