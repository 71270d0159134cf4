"""Images stored once. Stacked frames and next observations repeat each frame many times, in no fixed pattern."""

from math import prod
from typing import Any

import numpy as np
from xxhash import xxh3_128_intdigest

from paceline.data import arrays
from paceline.data.ledger import Slots

_SMALLEST_FRAME_BYTES = 256  # Below this, the pool's own records would eat the saving.
_CHUNK_BYTES = 16 << 20


def frame_bytes(shape: tuple[int, ...], dtype: np.dtype) -> int:
    """Return the size of one frame of a row like this, or 0 if the row holds no images."""
    if dtype != np.uint8 or len(shape) < 2:
        return 0
    size = prod(shape[-3:] if shape[-1] <= 4 else shape[-2:])  # A short last axis is colour.
    return size if size >= _SMALLEST_FRAME_BYTES else 0


class FramePool:
    """Distinct frames of one size, found by a 128-bit hash of their bytes and counted by reference.

    Frames are numbered from 1, so that 0 can mean "none". The pool grows by chunks, and never moves a frame.
    """

    def __init__(self, size: int, device: Any) -> None:
        self.size = size
        self._device = device
        self._per_chunk = max(1, _CHUNK_BYTES // size)
        self._chunks: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._digests = [0]
        self._references = [0]
        self._free: list[int] = []

    @property
    def nbytes(self) -> int:
        return (len(self._references) - 1) * self.size

    def acquire(self, frame: np.ndarray) -> int:
        digest = xxh3_128_intdigest(frame.data)
        number = self._numbers.get(digest)
        if number is None:
            number = self._numbers[digest] = self._free.pop() if self._free else self._grow()
            self._digests[number] = digest
            chunk, row = divmod(number - 1, self._per_chunk)
            self._chunks[chunk][row] = frame if self._device is None else arrays.to_tensor(frame)
        self._references[number] += 1
        return number

    def release(self, numbers: np.ndarray) -> None:
        for number in filter(None, numbers.ravel().tolist()):
            self._references[number] -= 1
            if not self._references[number]:
                del self._numbers[self._digests[number]]
                self._free.append(number)

    def gather(self, numbers: np.ndarray) -> Any:
        """Return these frames, end to end."""
        chunks, rows = np.divmod(numbers.ravel() - 1, self._per_chunk)
        frames = [self._chunks[chunk][row] for chunk, row in zip(chunks.tolist(), rows.tolist(), strict=True)]
        return arrays.concatenate(frames) if frames else self._allocate(0)

    def state_dict(self) -> dict[str, Any]:
        used = len(self._references) - 1
        chunks = [chunk[: used - at * self._per_chunk] for at, chunk in enumerate(self._chunks)]
        return {"chunks": chunks, "references": np.array(self._references[1:], np.int64)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Fill a new pool, so that every frame has the number it had."""
        frames = (frame for chunk in state["chunks"] for frame in arrays.to_numpy(chunk))
        unused = []
        for frame, references in zip(frames, state["references"].tolist(), strict=True):
            if references:
                self._references[self.acquire(frame)] = references
            else:
                unused.append(self._grow())
        self._free = unused

    def _grow(self) -> int:
        number = len(self._references)
        if number > len(self._chunks) * self._per_chunk:
            self._chunks.append(self._allocate(self._per_chunk))
        self._references.append(0)
        self._digests.append(0)
        return number

    def _allocate(self, frames: int) -> Any:
        chunk = np.zeros((frames, self.size), np.uint8)
        return chunk if self._device is None else arrays.to_tensor(chunk, self._device)


class FrameRows:
    """A column of images that holds only frame numbers. It is written and read like an array."""

    def __init__(self, pool: FramePool, capacity: int, shape: tuple[int, ...]) -> None:
        self.array = np.zeros((capacity, prod(shape) // pool.size), np.int32)
        self._pool = pool
        self._shape = shape

    def __setitem__(self, slots: Slots, images: Any) -> None:
        frames = np.ascontiguousarray(arrays.to_numpy(images)).reshape(-1, self.array.shape[1], self._pool.size)
        for slot, row in zip(_listed(slots), frames, strict=True):
            numbers = [self._pool.acquire(frame) for frame in row]
            self._pool.release(self.array[slot])
            self.array[slot] = numbers

    def take(self, slots: np.ndarray, axis: int) -> Any:
        return self._pool.gather(self.array.take(slots, axis)).reshape(len(slots), *self._shape)

    def release(self, slots: np.ndarray) -> None:
        self._pool.release(self.array[slots])
        self.array[slots] = 0


def _listed(slots: Slots) -> range | list[int]:
    return range(slots.start, slots.stop) if isinstance(slots, slice) else np.atleast_1d(slots).tolist()
