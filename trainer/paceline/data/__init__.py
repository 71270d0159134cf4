"""Batches, replay buffers and groupwise statistics. Needs only numpy until you use tensors or priorities."""

from paceline.data.compression import is_compressed
from paceline.data.sample_batch import SampleBatch

__all__ = ["SampleBatch", "is_compressed"]
