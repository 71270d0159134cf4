"""Batches, replay buffers and groupwise statistics. Torch and numba load only for tensors and priorities."""

from paceline.data.buffer import Buffer, Row
from paceline.data.column_buffer import ColumnBuffer, Drawn
from paceline.data.compression import is_compressed
from paceline.data.deque_buffer import DequeBuffer
from paceline.data.groupwise import (
    as_torch_index,
    dr_grpo_advantages,
    group_mean_std,
    grpo_advantages,
    rloo_advantages,
    zero_variance_groups,
)
from paceline.data.labels import dense_ids
from paceline.data.sample_batch import SampleBatch
from paceline.data.sampling import NotEnoughRows

__all__ = [
    "Buffer",
    "ColumnBuffer",
    "DequeBuffer",
    "Drawn",
    "NotEnoughRows",
    "Row",
    "SampleBatch",
    "as_torch_index",
    "dense_ids",
    "dr_grpo_advantages",
    "group_mean_std",
    "grpo_advantages",
    "is_compressed",
    "rloo_advantages",
    "zero_variance_groups",
]
