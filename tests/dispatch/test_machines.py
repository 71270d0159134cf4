"""Clusters of two machines."""

import json
import os

import pytest

from tests.dispatch.machines import FIRST, HEAD, POSSIBLE, SECOND, ip, two_machines

pytestmark = pytest.mark.slow

SIGNING_ENV = '''
import os, pathlib, gymnasium, numpy, ray

class Signing(gymnasium.Env):
    """Leaves word of where it is played, and pays once the file `pay` exists."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, board):
        self.board = pathlib.Path(board)

    def reset(self, *, seed=None, options=None):
        return numpy.zeros(1, "float32"), {}

    def step(self, action):
        if ray.is_initialized() and ray.get_runtime_context().get_actor_id():
            (self.board / ray.util.get_node_ip_address()).touch()
        return numpy.zeros(1, "float32"), float((self.board / "pay").exists()), True, False, {}

gymnasium.register("Signing-v0", Signing)
'''


@pytest.fixture
def machines(tmp_path):
    if not POSSIBLE:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("network namespaces need root and iproute2")
    with two_machines(tmp_path) as both:
        yield both


def test_apex_spreads_over_two_machines_and_outlives_the_second(machines, tmp_path, eventually):
    first, second = machines
    second.serve("--join", HEAD, "--cpus=1")
    spec = {
        "algorithm": "apex",
        "code": ["signing.py"],
        "env": {"id": "Signing-v0", "kwargs": {"board": str(tmp_path)}},
        "compile": False,
        "network": {"hidden": [16]},
        "workers": {"rollout": 2},
        "stop": {"episode_return": 1, "seconds": 90},
    }
    (first.folder / "signing.py").write_text(SIGNING_ENV)
    (first.folder / "spec.json").write_text(json.dumps(spec))
    run = first.python("-m", "paceline", "train", "spec.json", "--json")
    eventually(lambda: run.poll() is not None or all((tmp_path / address).exists() for address in (FIRST, SECOND)))
    assert run.poll() is None, run.communicate()

    second.kill()
    for line in run.stdout:
        metrics = json.loads(line).get("metrics", {})
        # The env pays, which ends the run, only when both ranks deliver again.
        if metrics.get("dispatch/workers_replaced") and all(metrics[f"dispatch/rollout_{r}/rows"] for r in (0, 1)):
            (tmp_path / "pay").touch()
    result = json.loads(line)
    assert run.wait() == 0
    assert result["status"] == "succeeded"
    assert result["metrics"]["episode/return_mean"] == 1
    assert result["metrics"]["dispatch/workers_replaced"] >= 1


def test_ranks_reduce_across_machines_and_one_that_falls_silent_is_replaced(machines):
    first, second = machines
    second.serve("--join", HEAD, "--cpus=1")
    driver = first.drive("""
        spread = WorkerGroup(Peer, 2, "ray", timeout=40)
        with WorkerGroup(Peer, 2, "ray", cpus_per_worker=0.75, placement="together") as together:
            together.join()
            print(sorted(spread.where()), sorted(together.where()), together.add_ranks())
        input()
        try:
            spread.where()
        except WorkerDied as death:
            print(death)
            spread.replace(death.rank)
        print("Now on", spread.where())
    """)
    assert driver.stdout.readline() == f"{[FIRST, SECOND]} {[FIRST, SECOND]} [3.0, 3.0]\n"
    second.unplug()
    output, _ = driver.communicate("\n")
    assert "died before it finished where" in output  # And not by the timeout.
    assert f"Now on {[FIRST, FIRST]}" in output


def test_a_machine_without_a_node_can_drive_if_it_has_the_token(machines, capfd):
    _, second = machines
    stranger = second.python("-m", "paceline.dispatch.head", "node", "--join", HEAD, RAY_AUTH_TOKEN="another")
    assert stranger.wait() == 1
    assert f"The Ray head at {HEAD} wants its token" in capfd.readouterr().err

    driver = second.drive('print(WorkerGroup(Peer, 2, "ray").where())')
    assert driver.communicate()[0] == f"{[FIRST, FIRST]}\n"
    assert ip("netns", "pids", second.name) == ""
