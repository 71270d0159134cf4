"""Groups that are placed together, and `torch.distributed` among their workers."""

import os
import uuid

import psutil
import pytest
import torch

from paceline.dispatch import Worker, WorkerDied, WorkerError, WorkerGroup, cluster, register

GPUS = torch.cuda.device_count()


class Peer(Worker):
    @register()
    def join(self, name, device_type="cpu", timeout=60):
        from paceline.dispatch import collective

        collective.join(name, self.rank, self.world_size, device_type, timeout)

    @register()
    def add_ranks(self, device="cpu"):
        total = torch.tensor(self.rank + 1.0, device=device)
        torch.distributed.all_reduce(total)
        return total.item()

    @register()
    def addresses(self):
        return {socket.laddr.ip.removeprefix("::ffff:") for socket in psutil.Process().net_connections()}

    @register()
    def gpus(self):
        return os.environ["CUDA_VISIBLE_DEVICES"]


@pytest.fixture(scope="module")
def pair():
    with WorkerGroup(Peer, 2, "ray", cpus_per_worker=0, placement="together") as group:
        yield group


def test_ranks_reduce_over_loopback_and_can_join_again(pair):
    name = uuid.uuid4().hex
    for _ in range(2):
        pair.join(name)
        assert pair.add_ranks() == [3, 3]
    assert pair.addresses() == [{"127.0.0.1"}] * 2


def test_a_rank_that_never_comes_is_an_error(pair):
    with pytest.raises(WorkerError, match=r"Not every rank joined the collective 'short' within 0\.2 s"):
        pair.submit(0, "join", "short", timeout=0.2).result()


def test_an_unknown_device_type_is_refused(pair):
    with pytest.raises(WorkerError, match="device_type: expected 'cpu' or 'cuda', got 'tpu'"):
        pair.join("any", "tpu")


def test_a_group_placed_together_takes_all_or_nothing_and_gives_it_back(eventually):
    import ray

    cluster.ensure_ray()
    cpus = int(ray.cluster_resources()["CPU"])
    with WorkerGroup(Worker, 1, "ray", placement="together"), pytest.raises(WorkerDied, match="Worker 0 did not start"):
        WorkerGroup(Worker, cpus, "ray", cpus_per_worker=1, timeout=0.5, placement="together")
    eventually(lambda: ray.available_resources().get("CPU") == cpus)


def test_an_unknown_placement_is_refused():
    with pytest.raises(ValueError, match="placement: expected 'spread' or 'together', got 'near'"):
        WorkerGroup(Peer, 1, placement="near")


@pytest.mark.skipif(not GPUS, reason="needs a GPU")
def test_two_workers_share_one_gpu_and_reduce_over_gloo():
    with WorkerGroup(Peer, 2, "ray", gpus_per_worker=0.5, placement="together") as group:
        assert len(set(group.gpus())) == 1
        group.join(uuid.uuid4().hex)
        assert group.add_ranks("cuda") == [3, 3]


@pytest.mark.parametrize("size", [1, 2])
def test_workers_with_a_gpu_each_reduce_over_nccl(size):
    if size > GPUS:
        pytest.skip(f"needs {size} GPUs")
    with WorkerGroup(Peer, size, "ray", gpus_per_worker=1, placement="together") as group:
        assert len(set(group.gpus())) == size
        group.join(uuid.uuid4().hex, "cuda")
        assert group.add_ranks("cuda") == [size * (size + 1) / 2] * size
