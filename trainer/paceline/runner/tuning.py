"""Settings of the process that make small updates fast."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_KEEPING = {_M_TRIM_THRESHOLD: -1, _M_MMAP_MAX: 0}
# Once set, the thresholds no longer adapt, so they go back to the highest that they would have reached.
_USUAL = {_M_TRIM_THRESHOLD: 64 << 20, _M_MMAP_THRESHOLD: 32 << 20, _M_MMAP_MAX: 65_536}


@contextmanager
def _keeping_freed_memory() -> Iterator[None]:
    """Otherwise glibc gives each update's large temporaries back to the kernel, and they fault in again."""
    libc = ctypes.CDLL(None)
    for setting in _KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)


@contextmanager
def tuned_process(threads: int) -> Iterator[None]:
    with ExitStack() as undo:
        if platform.libc_ver()[0] == "glibc":
            undo.enter_context(_keeping_freed_memory())
        # numpy's own pool would spin on the cores that torch's is using.
        undo.enter_context(threadpool_limits({"libscipy_openblas": 1, "libopenblas": 1}))
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        yield
