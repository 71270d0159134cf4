"""Set up `torch.distributed` among Ray workers. This is the one part of the dispatch library that imports torch."""

import os
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

import psutil
import ray
import torch
import torch.distributed as dist
from ray.experimental import internal_kv

from paceline.dispatch.cluster import NAMESPACE, POLL_SECONDS

BACKENDS = {"cpu": "gloo", "cuda": "nccl"}

# torch keeps only the C++ half of a store alive, and calls into this half for as long as the process group lives.
_stores: list["RayStore"] = []


def join(name: str, rank: int, world_size: int, device_type: str = "cpu", timeout: float = 600) -> None:
    """Make the default process group of the workers that give this `name`, and return when all have joined.

    `timeout` is in seconds, for this and for each collective. Joining again leaves the previous group.
    """
    if device_type not in BACKENDS:
        raise ValueError(f"device_type: expected 'cpu' or 'cuda', got {device_type!r}.")
    if rank not in range(world_size):
        raise ValueError(f"rank: expected 0 to {world_size - 1}, got {rank!r}.")
    if device_type == "cuda" and not torch.cuda.is_available():
        raise RuntimeError(f"device_type: rank {rank} sees no GPU. Give its group gpus_per_worker.")
    if not ray.is_initialized():
        raise RuntimeError("collective.join works only in the workers of a group whose backend is 'ray'.")
    if dist.is_initialized():
        dist.destroy_process_group()
    # Otherwise both look up the host's name, and offer an address that other nodes often cannot reach.
    interface = _interface_with(ray.util.get_node_ip_address())
    os.environ.update(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=f"={interface}")
    patience = timedelta(seconds=timeout)
    store = RayStore(name, patience)
    _stores.append(store)
    # Ray shows a worker only the GPUs that it was given.
    device = torch.device("cuda", 0) if device_type == "cuda" else None
    dist.init_process_group(
        BACKENDS[device_type], store=store, rank=rank, world_size=world_size, timeout=patience, device_id=device
    )
    dist.barrier()
    store.withdraw()


class RayStore(dist.Store):
    """Where ranks leave their addresses for each other: Ray's key-value store, which is behind the cluster's token.

    torch's own `TCPStore` would listen on every address, let anybody in, and look its peers up in DNS.
    """

    def __init__(self, name: str, timeout: timedelta) -> None:
        super().__init__()
        self._timeout = timeout
        self._name = name
        self._namespace = f"{NAMESPACE}-collective-{name}"
        self._written: list[str] = []

    def set(self, key: str, value: str | bytes) -> None:
        internal_kv._internal_kv_put(key, value, namespace=self._namespace)
        self._written.append(key)

    def get(self, key: str) -> bytes:
        self.wait([key])
        return internal_kv._internal_kv_get(key, namespace=self._namespace)

    def check(self, keys: Sequence[str]) -> bool:
        return all(internal_kv._internal_kv_exists(key, namespace=self._namespace) for key in keys)

    def wait(self, keys: Sequence[str], timeout: timedelta | None = None) -> None:
        seconds = (timeout or self._timeout).total_seconds()
        deadline = time.monotonic() + seconds
        while not self.check(keys):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Not every rank joined the collective {self._name!r} within {seconds:g} s.")
            time.sleep(POLL_SECONDS)

    def clone(self) -> Self:
        return self

    def withdraw(self) -> None:
        """Delete what this rank has written, which Ray would keep for the life of the cluster."""
        while self._written:
            internal_kv._internal_kv_del(self._written.pop(), namespace=self._namespace)


def _interface_with(address: str) -> str:
    for interface, entries in psutil.net_if_addrs().items():
        if any(entry.address == address for entry in entries):
            return interface
    raise RuntimeError(f"Ray knows this node as {address}, but none of its network interfaces has that address.")
