"""Settings of the process that make small updates fast."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def tuned_process(threads: int) -> Iterator[None]:
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each update's temporaries go back to the kernel, and fault in again for the next one.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 25)
    before = torch.get_num_threads()
    # numpy's own pool would spin on the cores that torch's is using.
    with threadpool_limits({"libscipy_openblas": 1, "libopenblas": 1}):
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)
