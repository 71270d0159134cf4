"""IMPALA (Espeholt et al. 2018), and APPO, which clips its ratio against a target network (Luo et al. 2020)."""

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import Learner, floats
from paceline.nets.layers import REWARD_SCALE
from paceline.nets.models import ActorCritic
from paceline.nets.weights import Weights
from paceline.ops import losses
from paceline.ops.returns import vtrace
from paceline.plan import batch_rows
from paceline.spec import Spec
from paceline.spec.params import APPOParams, ImpalaParams

_MAX_BEHAVIOUR_RATIO = 2.0


class VTraceLearner(Learner):
    """A batch has a trajectory in each row: T steps, and T + 1 observations."""

    trained = ("policy",)
    targets = ("policy",)
    adam_epsilon = 1e-5

    def __init__(self, spec: Spec, model: ActorCritic, rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__(spec, model, rng, device)
        assert isinstance(spec.params, ImpalaParams)
        self.model, self.params, length = model, spec.params, spec.params.rollout_length
        rows = batch_rows(spec) // length
        batch = self.observation_columns(rows, length + 1) | {"actions": self.spaces.actions.empty(rows, length)}
        batch |= {name: floats(rows, length) for name in ("action_logp", "rewards", "final_values")}
        batch |= {name: np.empty((rows, length), bool) for name in ("terminateds", "dones")}
        batch |= {f"state_in_{i}": part for i, part in enumerate(model.initial_memory(rows))} | {"lag": floats(rows)}
        metrics = ["loss/policy", "loss/value", "policy/entropy", "policy/kl", "policy/ratio_mean", "policy/lag"]
        metrics += ["value/mean", "value/explained_variance", "optimizer/grad_norm"]
        self._step = self.add_step(self._update, batch, metrics)

    def update(self, batch: SampleBatch) -> None:
        self._step(batch)
        self.updates += 1

    def _evaluate(self, w: Weights, batch: Tensors) -> tuple[Tensor, Tensor, Tensor]:
        """Return log-probabilities as [rows, T], the entropy, and features of all T + 1 observations."""
        model, (rows, length) = self.model, batch["rewards"].shape
        memory = [batch["state_in_0"], batch["state_in_1"]] if model.lstm else []
        observation = [part.flatten(0, 1) for part in self.observation(batch)]
        features = model.unroll(w, observation, memory, torch.nn.functional.pad(batch["dones"], (0, 1)))
        outputs = model.actor(w, features.unflatten(0, (rows, length + 1))[:, :-1].flatten(0, 1))
        log_probs = model.distribution.log_prob(w, outputs, batch["actions"].flatten(0, 1))
        return log_probs.reshape(rows, length), model.distribution.entropy(w, outputs).mean(), features

    def _update(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        hyper, w = self.hyper(state), self.weights(state, train="policy")
        clipped, behaviour = isinstance(self.params, APPOParams), batch["action_logp"]
        log_probs, entropy, features = self._evaluate(w, batch)
        all_values = self.model.value(w, features).reshape(len(behaviour), -1)
        values = all_values[:, :-1]
        # After an episode's end comes the next one's first observation. The worker valued the final one.
        next_values = torch.where(batch["dones"], batch["final_values"], all_values[:, 1:].detach())
        anchor = self._evaluate(self.weights(state, "policy.target"), batch)[0] if clipped else log_probs.detach()
        ratios = (anchor - behaviour).exp()
        rewards = batch["rewards"] * w[REWARD_SCALE]
        by_time = [x.T for x in (ratios, rewards, values.detach(), next_values, batch["terminateds"], batch["dones"])]
        targets, advantages = (x.T for x in vtrace(*by_time, hyper.gamma, hyper.rho_clip, hyper.trace_clip))  # type: ignore[call-arg]
        share = torch.full_like(rewards, 1 / rewards.numel())
        if self.params.normalize_advantages:
            advantages = losses.standardize(advantages, share)

        if clipped:
            ratio = (log_probs - behaviour).exp() * (1 / ratios).clamp(max=_MAX_BEHAVIOUR_RATIO)
            weighted = ratios.clamp(max=hyper.rho_clip) * advantages
            policy_loss = losses.clipped_surrogate(ratio, weighted, hyper.clip_range).mean()
        else:
            policy_loss = -(log_probs * ratios.clamp(max=hyper.rho_clip) * advantages).mean()
        value_loss = (values - targets).square().mean()
        loss = policy_loss + hyper.value_coef * value_loss - hyper.entropy_coef * entropy

        changes, norm = self.descend(state, "policy", self.gradient(loss, w, "policy"), hyper)
        log_ratio = log_probs.detach() - behaviour
        return changes, {
            "loss/policy": policy_loss,
            "loss/value": value_loss,
            "policy/entropy": entropy,
            "policy/kl": losses.kl_estimate(log_ratio).mean(),
            "policy/ratio_mean": log_ratio.exp().mean(),
            "policy/lag": batch["lag"].mean(),
            "value/mean": values.detach().mean(),
            "value/explained_variance": losses.explained_variance(values.detach(), targets, share),
            "optimizer/grad_norm": norm,
        }
