"""IMPALA (Espeholt et al. 2018), and APPO, which clips its ratio against a target network (Luo et al. 2020)."""

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.learners.learner import Columns, Loss, floats
from paceline.learners.on_policy import OnPolicyLearner
from paceline.nets.layers import REWARD_SCALE
from paceline.nets.weights import Weights
from paceline.ops import losses
from paceline.ops.returns import vtrace
from paceline.plan import sequence_length
from paceline.spec.params import APPOParams, ImpalaParams

_MAX_BEHAVIOUR_RATIO = 2.0


class VTraceLearner(OnPolicyLearner):
    """A batch has a trajectory in each row: T steps, and T + 1 observations. It is never split."""

    targets = ("policy",)

    def columns(self, rows: int) -> Columns:
        length = sequence_length(self.spec)
        shape = (rows // length, length)
        columns = self.observation_columns(shape[0], length + 1) | {"actions": self.spaces.actions.empty(*shape)}
        columns |= {name: floats(*shape) for name in ("action_logp", "rewards", "final_values")}
        columns |= {name: np.empty(shape, bool) for name in ("terminateds", "dones")}
        columns |= {f"state_in_{i}": part for i, part in enumerate(self.model.initial_memory(shape[0]))}
        return columns | {"lag": floats(shape[0])}

    def _evaluate(self, w: Weights, batch: Tensors) -> tuple[Tensor, Tensor, Tensor]:
        """Return log-probabilities as [rows, T], the mean entropy, and the features of all T + 1 observations."""
        model, (rows, length) = self.model, batch["rewards"].shape
        observation = [part.flatten(0, 1) for part in self.observation(batch)]
        features = model.unroll(w, observation, self.memory(batch), torch.nn.functional.pad(batch["dones"], (0, 1)))
        outputs = model.actor(w, features.unflatten(0, (rows, length + 1))[:, :-1].flatten(0, 1))
        log_probs = model.distribution.log_prob(w, outputs, batch["actions"].flatten(0, 1))
        return log_probs.reshape(rows, length), model.distribution.entropy(w, outputs).mean(), features

    def loss(self, state: Tensors, batch: Tensors, w: Weights) -> Loss:
        params, hyper, behaviour = self.spec.params, self.hyper(state), batch["action_logp"]
        assert isinstance(params, ImpalaParams)
        clipped = isinstance(params, APPOParams)
        log_probs, entropy, features = self._evaluate(w, batch)
        all_values = self.model.value(w, features).reshape(len(behaviour), -1)
        values = all_values[:, :-1]
        # After an episode's end comes the next one's first observation. The worker valued the final one.
        next_values = torch.where(batch["dones"], batch["final_values"], all_values[:, 1:].detach())
        anchor = self._evaluate(self.weights(state, "policy.target"), batch)[0] if clipped else log_probs.detach()
        ratios, rewards = (anchor - behaviour).exp(), batch["rewards"] * w[REWARD_SCALE]
        traced = vtrace(
            ratios.T,
            rewards.T,
            values.detach().T,
            next_values.T,
            batch["terminateds"].T,
            batch["dones"].T,
            hyper.gamma,
            hyper.rho_clip,
            hyper.trace_clip,
        )
        share, advantages = torch.full_like(rewards, 1 / rewards.numel()), traced.advantages.T
        if params.normalize_advantages:
            advantages = losses.standardize(advantages, share)
        advantages = advantages * ratios.clamp(max=hyper.rho_clip)

        log_ratio = log_probs - behaviour
        if clipped:
            ratio = log_ratio.exp() * (1 / ratios).clamp(max=_MAX_BEHAVIOUR_RATIO)
            policy_loss = losses.clipped_surrogate(ratio, advantages, hyper.clip_range)
        else:
            policy_loss = -log_probs * advantages

        loss = self.combine(state, share, policy_loss, entropy, values, traced.value_targets.T)
        sums = {
            "policy/kl": losses.kl_estimate(log_ratio),
            "policy/ratio_mean": log_ratio.exp(),
            "policy/lag": batch["lag"],
        }
        return Loss(loss.value, loss.sums | {name: term.mean() for name, term in sums.items()})
