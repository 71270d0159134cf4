"""LZ4 for columns. The bytes are the array's own, so reading them back never unpickles."""

from dataclasses import dataclass
from typing import Any

import lz4.block
import numpy as np

from paceline.data import arrays

_BLOCK_BYTES = 1 << 30  # LZ4 takes at most 2 GB at a time.


@dataclass(frozen=True, slots=True, repr=False)
class Compressed:
    blocks: tuple[bytes, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    tensor: tuple[str, str] | None
    """The torch dtype and device, if a tensor was compressed."""

    @classmethod
    def of(cls, value: Any) -> "Compressed":
        tensor = None
        if arrays.is_tensor(value):
            bits, dtype = arrays.tensor_bits(value)
            value, tensor = bits, (dtype, str(value.device))
        raw = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        blocks = (lz4.block.compress(raw[at : at + _BLOCK_BYTES]) for at in range(0, len(raw) or 1, _BLOCK_BYTES))
        return cls(tuple(blocks), value.shape, value.dtype, tensor)

    def restore(self) -> Any:
        raw, *rest = (lz4.block.decompress(block, return_bytearray=True) for block in self.blocks)
        for block in rest:
            raw += block
        array = np.frombuffer(raw, self.dtype).reshape(self.shape)
        return arrays.tensor_from_bits(array, *self.tensor) if self.tensor else array

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return sum(map(len, self.blocks))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        raise ValueError("a column compressed in bulk has no separate rows. Call decompress_if_needed() first.")

    def __repr__(self) -> str:
        return f"Compressed({self.dtype}{list(self.shape)} in {self.nbytes} bytes)"


def is_compressed(value: Any) -> bool:
    """Tell whether this is a compressed column, in bulk or by row, or one row of such a column."""
    if isinstance(value, np.ndarray) and value.dtype == object and value.size:
        value = value.flat[0]
    return isinstance(value, Compressed)


def compress(column: Any, bulk: bool) -> Any:
    """Compress a column whole or row by row. Constants and columns of Python objects stay as they are."""
    if not arrays.has_rows(column) or isinstance(column, Compressed) or column.dtype == object:
        return column
    if bulk or not len(column):
        return Compressed.of(column)
    return arrays.object_array([Compressed.of(column[row, ...]) for row in range(len(column))])


def decompress(column: Any) -> Any:
    if isinstance(column, Compressed):
        return column.restore()
    return arrays.from_list([row.restore() for row in column]) if is_compressed(column) else column


def stored_bytes(leaf: Any) -> int:
    by_row = isinstance(leaf, np.ndarray) and is_compressed(leaf)
    return sum(row.nbytes for row in leaf) if by_row else getattr(leaf, "nbytes", 0)
