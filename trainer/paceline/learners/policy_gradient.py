"""PG, A2C, A3C (Mnih et al. 2016) and PPO (Schulman et al. 2017)."""

import numpy as np

from paceline.compile.step import Tensors
from paceline.learners.learner import Columns, Loss, floats
from paceline.learners.on_policy import OnPolicyLearner
from paceline.nets.weights import Weights
from paceline.ops import losses
from paceline.plan import sequence_length
from paceline.spec.params import OnPolicyParams, PPOParams


class PolicyGradientLearner(OnPolicyLearner):
    def columns(self, rows: int) -> Columns:
        columns = self.observation_columns(rows) | {"actions": self.spaces.actions.empty(rows)}
        columns |= {name: floats(rows) for name in ("action_logp", "advantages", "value_targets", "share")}
        if self.model.lstm:
            hidden, cell = self.model.initial_memory(rows // sequence_length(self.spec))
            columns |= {"state_in_0": hidden, "state_in_1": cell, "dones": np.empty(rows, bool)}
        return columns

    def prepare(self, batch: Tensors) -> Tensors:
        assert isinstance(self.spec.params, OnPolicyParams)
        if not self.spec.params.normalize_advantages:
            return {}
        return {"advantages": losses.standardize(batch["advantages"], batch["share"])}

    def loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        model, share, advantages = self.model, batch["share"], batch["advantages"]
        features = model.unroll(w, self.observation(batch), self.memory(batch), batch.get("dones"))
        outputs = model.actor(w, features)
        log_probs = model.distribution.log_prob(w, outputs, batch["actions"])

        sums = {}
        if isinstance(self.spec.params, PPOParams):
            # Rows that only fill up the batch have no share, but an infinite ratio times 0 would be NaN.
            log_ratio, clip_range = (log_probs - batch["action_logp"]) * (share > 0), self.hyper(state).clip_range
            ratio, penalised = log_ratio.exp(), self.spec.params.kl_coef is not None
            policy_loss = losses.clipped_surrogate(ratio, advantages, clip_range)
            sums["policy/kl"] = losses.mean(losses.kl_estimate(log_ratio if penalised else log_ratio.detach()), share)
            sums["policy/clip_fraction"] = losses.mean((ratio.detach() - 1).abs() > clip_range, share)
        else:
            policy_loss = -log_probs * advantages

        entropy, values = model.distribution.entropy(w, outputs), model.value(w, features)
        loss = self.combine(state, share, policy_loss, entropy, values, batch["value_targets"])
        return Loss(loss.value, loss.sums | sums)
