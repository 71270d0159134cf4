"""GRPO (Shao et al. 2024), with Dr. GRPO, DAPO, RLOO and GSPO as settings of one loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from paceline.data import dr_grpo_advantages, grpo_advantages, rloo_advantages
from paceline.ops.losses import kl_estimate
from paceline.spec.language import GRPOParams

_ADVANTAGES = {"normalized": grpo_advantages, "centred": dr_grpo_advantages, "leave_one_out": rloo_advantages}
_MAX_LOG_RATIO = 20.0


def group_advantages(rewards: np.ndarray, params: GRPOParams) -> np.ndarray:
    """Return advantages for rewards of shape [groups, completions]. A NaN reward is left out, and gets 0."""
    groups = np.arange(len(rewards)).repeat(rewards.shape[1])
    return _ADVANTAGES[params.advantage](rewards.ravel(), groups).float().numpy().reshape(rewards.shape)


def token_shares(lengths: np.ndarray, advantages: np.ndarray, params: GRPOParams) -> np.ndarray:
    """Return the weight in the loss of each token of each completion, for a whole batch of [groups, completions].

    Since these divide by the whole batch's counts, any parts of the batch add up to its loss. A completion gets 0 if
    it can move no weight, so that it need not be run at all.
    """
    signal = np.broadcast_to(advantages.any(1, keepdims=True), lengths.shape)
    counted = signal if params.drop_zero_variance else np.ones_like(signal)
    if not counted.any():
        return np.zeros(lengths.shape, np.float32)
    typical = {"sequence": lengths, "token": lengths[counted].mean(), "constant": params.max_new_tokens}[params.average]
    return ((counted if params.kl_coef else signal) / (counted.sum() * typical)).astype(np.float32)


class Completions(NamedTuple):
    """One value for each completion."""

    lengths: Tensor
    advantages: Tensor
    shares: Tensor


def group_relative_loss(
    log_probs: Tensor, old: Tensor, reference: Tensor | None, completions: Completions, params: GRPOParams
) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the loss of tokens laid end to end, and sums over them for the metrics."""
    owner = torch.repeat_interleave(completions.lengths)
    advantages, shares, log_ratio = completions.advantages[owner], completions.shares[owner], log_probs - old
    clipped_log_ratio = log_ratio
    if params.ratio != "token":
        total = torch.zeros_like(completions.advantages).index_add(0, owner, log_ratio.detach())
        whole = total / completions.lengths if params.ratio == "sequence_mean" else total
        # The sequence's value with the token's own gradient (Zheng et al. 2025, equation 14).
        clipped_log_ratio = whole[owner] + log_ratio - log_ratio.detach()
    ratio = clipped_log_ratio.clamp(max=_MAX_LOG_RATIO).exp()
    plain, clipped = ratio * advantages, ratio.clamp(1 - params.clip_low, 1 + params.clip_high) * advantages
    policy_loss = -(torch.minimum(plain, clipped) * shares).sum()

    kl = kl_estimate((log_ratio.detach() if reference is None else reference - log_probs).clamp(max=_MAX_LOG_RATIO))
    kl_loss = params.kl_coef * (kl * shares).sum()
    sums = {"loss/policy": policy_loss, "loss/kl": kl_loss, "policy/kl": kl.sum(), "policy/ratio_mean": ratio.sum()}
    sums |= {"policy/clip_fraction": (clipped < plain).sum(), "tokens": completions.lengths.sum()}
    return policy_loss + kl_loss, sums
