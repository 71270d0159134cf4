"""Loss terms and their diagnostics. Arguments have shape [batch], and `share` is each row's weight in a mean."""

import torch
from torch import Tensor


def huber(error: Tensor) -> Tensor:
    """Return half the square within 1 of zero, and a straight line beyond."""
    return torch.nn.functional.huber_loss(error, torch.zeros_like(error), reduction="none")


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip_range: Tensor) -> Tensor:
    """Return PPO's loss for each row (Schulman et al. 2017, equation 7)."""
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip_range, 1 + clip_range) * advantages)


def kl_estimate(log_ratio: Tensor) -> Tensor:
    """Return an unbiased estimate of KL(old, new) that is never negative, from log(new / old) on old samples."""
    return log_ratio.exp() - 1 - log_ratio


def mean(values: Tensor, share: Tensor) -> Tensor:
    return (values * share).sum()


def standardize(values: Tensor, share: Tensor) -> Tensor:
    """Return values with mean 0 and deviation 1. A lone one stays as it is, and not 0, which would teach nothing."""
    centred = values - mean(values, share)
    return torch.where(share.max() == 1, values, centred / (mean(centred.square(), share).sqrt() + 1e-8))
