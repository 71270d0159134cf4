"""PG, A2C, A3C (Mnih et al. 2016) and PPO (Schulman et al. 2017)."""

import numpy as np
import torch
from torch import Tensor

from paceline.compile.step import Tensors
from paceline.data import SampleBatch
from paceline.learners.learner import Learner, floats
from paceline.nets.models import ActorCritic
from paceline.ops import losses
from paceline.plan import batch_rows, sequence_length
from paceline.spec import Spec
from paceline.spec.params import PolicyGradientParams, PPOParams


class PolicyGradientLearner(Learner):
    """An asynchronous run splits the update: its workers call `compute_gradient`, and its learner `update`."""

    trained = ("policy",)
    adam_epsilon = 1e-5

    def __init__(self, spec: Spec, model: ActorCritic, rng: np.random.Generator, device: str = "cpu") -> None:
        super().__init__(spec, model, rng, device)
        assert isinstance(spec.params, PolicyGradientParams)
        self.model, self.params, rows = model, spec.params, batch_rows(spec)
        batch = self.observation_columns(rows) | {"actions": self.spaces.actions.empty(rows)}
        batch |= {name: floats(rows) for name in ("action_logp", "advantages", "value_targets", "valid")}
        if model.lstm:
            hidden, cell = model.initial_memory(rows // sequence_length(spec))
            batch |= {"state_in_0": hidden, "state_in_1": cell, "dones": np.empty(rows, bool)}
        metrics = ["loss/policy", "loss/value", "policy/entropy", "value/mean", "value/explained_variance"]
        if isinstance(self.params, PPOParams):
            metrics += ["policy/kl", "policy/clip_fraction"]
        if spec.profile.asynchronous:
            self.state["gradient"] = torch.zeros_like(self.state["policy"])
            self._gradient_step = self.add_step(self._keep_gradient, batch, metrics)
            shipped = {"gradient": floats(len(self.state["policy"]))}
            self._step = self.add_step(self._apply_gradient, shipped, ["optimizer/grad_norm"])
        else:
            self._step = self.add_step(self._update, batch, [*metrics, "optimizer/grad_norm"])

    def update(self, batch: SampleBatch) -> None:
        self._step(batch)
        self.updates += 1
        if "metric_totals" in batch:
            self._gradient_step.totals += torch.tensor(batch["metric_totals"], device=self._step.totals.device)

    def compute_gradient(self, batch: SampleBatch) -> SampleBatch:
        """Return what another learner's `update` takes."""
        self.clear_metrics()
        self._gradient_step(batch)
        return SampleBatch(gradient=self.state["gradient"].numpy(), metric_totals=self._gradient_step.totals.numpy())

    def _update(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        gradient, metrics = self._loss_gradient(state, batch)
        changes, more = self._apply_gradient(state, {"gradient": gradient})
        return changes, metrics | more

    def _keep_gradient(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        gradient, metrics = self._loss_gradient(state, batch)
        return {"gradient": gradient}, metrics

    def _apply_gradient(self, state: Tensors, batch: Tensors) -> tuple[Tensors, Tensors]:
        changes, norm = self.descend(state, "policy", batch["gradient"], self.hyper(state))
        return changes, {"optimizer/grad_norm": norm}

    def _loss_gradient(self, state: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        model, hyper, w = self.model, self.hyper(state), self.weights(state, train="policy")
        share = batch["valid"] / batch["valid"].sum()  # The last minibatch may be filled up with rows of zeros.
        memory = [batch["state_in_0"], batch["state_in_1"]] if model.lstm else []
        features = model.unroll(w, self.observation(batch), memory, batch.get("dones"))
        outputs, values = model.actor(w, features), model.value(w, features)
        log_probs = model.distribution.log_prob(w, outputs, batch["actions"])
        advantages, targets = batch["advantages"], batch["value_targets"]
        if self.params.normalize_advantages:
            advantages = losses.standardize(advantages, share)

        metrics = {}
        if isinstance(self.params, PPOParams):
            log_ratio = (log_probs - batch["action_logp"]) * batch["valid"]
            ratio = log_ratio.exp()
            policy_loss = losses.mean(losses.clipped_surrogate(ratio, advantages, hyper.clip_range), share)
            metrics["policy/kl"] = losses.mean(losses.kl_estimate(log_ratio.detach()), share)
            metrics["policy/clip_fraction"] = losses.mean((ratio.detach() - 1).abs() > hyper.clip_range, share)
        else:
            policy_loss = -losses.mean(log_probs * advantages, share)
        value_loss = losses.mean((values - targets).square(), share)
        entropy = losses.mean(model.distribution.entropy(w, outputs), share)
        loss = policy_loss + hyper.value_coef * value_loss - hyper.entropy_coef * entropy

        return self.gradient(loss, w, "policy"), metrics | {
            "loss/policy": policy_loss,
            "loss/value": value_loss,
            "policy/entropy": entropy,
            "value/mean": losses.mean(values.detach(), share),
            "value/explained_variance": losses.explained_variance(values.detach(), targets, share),
        }
