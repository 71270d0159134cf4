"""Statistics of groups of scores, and the advantages built on them. Torch is imported on first use."""

from typing import TYPE_CHECKING, Any, NamedTuple

from paceline.data import arrays
from paceline.data.labels import dense_ids

if TYPE_CHECKING:
    from torch import Tensor


def as_torch_index(labels: Any, device: Any = None) -> "Tensor":
    """Return an int64 id from 0 to G - 1 for each label, on `device` or else on that of the labels.

    Numbers keep their order. Other hashable labels are numbered as they first appear.
    """
    if device is None and arrays.is_tensor(labels):
        device = labels.device
    return arrays.to_tensor(dense_ids(labels), device)


def group_mean_std(scores: Any, gidx: Any, eps: float = 0.0, device: Any = None) -> tuple["Tensor", "Tensor", "Tensor"]:
    """Return the mean, the sample standard deviation and the size of each group. All have shape [G].

    `gidx` gives each score's group, as from `as_torch_index`. NaN scores are left out. `eps` is a floor on the
    variance. A group of fewer than two gets mean 0 and std 1, so that normalising by them changes nothing.
    """
    groups = _measure(scores, gidx, device)
    lone = groups.count < 2
    mean = (groups.anchor + groups.offset).masked_fill_(lone, 0)
    std = groups.variance().clamp_(min=eps).sqrt_().masked_fill_(lone, 1)
    return mean.to(groups.dtype), std.to(groups.dtype), groups.count.to(groups.dtype)


def grpo_advantages(scores: Any, gidx: Any, eps: float = 1e-6) -> "Tensor":
    """Return (score - group mean) / (group std + eps), as in DeepSeekMath (Shao et al. 2024).

    Here and in the other advantages, a NaN score, a group of one and a group of equal scores give exactly 0.
    """
    groups = _measure(scores, gidx)
    scale = groups.variance().sqrt_().add_(eps)
    return (groups.centred / scale.masked_fill_(scale == 0, 1)[groups.ids]).to(groups.dtype)


def dr_grpo_advantages(scores: Any, gidx: Any) -> "Tensor":
    """Return score - group mean, as in Dr. GRPO (Liu et al. 2025)."""
    groups = _measure(scores, gidx)
    return groups.centred.to(groups.dtype)


def rloo_advantages(scores: Any, gidx: Any) -> "Tensor":
    """Return score - the mean of the group's other scores, as in RLOO (Ahmadian et al. 2024)."""
    groups = _measure(scores, gidx)
    return (groups.centred * (groups.count / (groups.count - 1).clamp_(min=1))[groups.ids]).to(groups.dtype)


def zero_variance_groups(scores: Any, gidx: Any) -> "Tensor":
    """Return whether each group's scores are all the same, so that it teaches nothing. Shape [G]."""
    return _measure(scores, gidx).variance() == 0


class _Groups(NamedTuple):
    """A group's mean is `anchor + offset`, where the anchor is one of its own scores.

    Working from the anchor keeps the precision of scores at a large offset, and makes equal scores cancel exactly.
    """

    ids: "Tensor"
    count: "Tensor"
    anchor: "Tensor"
    offset: "Tensor"
    centred: "Tensor"
    dtype: Any

    def variance(self) -> "Tensor":
        squares = self.count.new_zeros(len(self.count)).scatter_add_(0, self.ids, self.centred.square())
        return squares.div_((self.count - 1).clamp_(min=1))


def _measure(scores: Any, gidx: Any, device: Any = None) -> _Groups:
    import torch

    given = arrays.to_tensor(scores, device).detach().reshape(-1)
    ids = arrays.to_tensor(gidx, given.device).reshape(-1)
    if len(ids) != len(given):
        raise ValueError(f"there are {len(given)} scores for {len(ids)} group ids")
    low, high = (bound.item() for bound in ids.aminmax()) if len(ids) else (0, -1)
    if isinstance(low, float) or low < 0 or high > max(len(ids), 1 << 24):
        raise ValueError(
            f"group ids must count from 0, but run from {low} to {high}. Pass them through as_torch_index."
        )
    ids = ids.long()
    values = given.to(torch.float32 if given.is_mps else torch.float64)  # Apple's GPUs have no float64.
    size = int(high) + 1
    missing = None
    present, present_ids = values, ids
    if not values.sum().isfinite():
        if values.isinf().any():
            raise ValueError(f"score {values.isinf().nonzero()[0].item()} is infinite")
        missing = values.isnan()
        present, present_ids = values[~missing], ids[~missing]
    count = present_ids.bincount(minlength=size).to(values.dtype)
    anchor = values.new_zeros(size).scatter_reduce_(0, present_ids, present, "amax", include_self=False)
    centred = values - anchor.index_select(0, ids)
    if missing is not None:
        centred.masked_fill_(missing, 0)
    offset = values.new_zeros(size).scatter_add_(0, ids, centred).div_(count.clamp(min=1))
    centred -= offset.index_select(0, ids)
    if missing is not None:
        centred.masked_fill_(missing, 0)
    return _Groups(ids, count, anchor, offset, centred, torch.promote_types(given.dtype, torch.float32))
