import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

import paceline
from paceline.envs.spaces import Actions, Observations, Spaces
from paceline.nets.models import build_model
from paceline.policy import Policy
from paceline.spec import parse_spec
from tests.tiny_envs import env

VECTOR = spaces.Box(-2, 2, (3,))
NESTED = spaces.Dict(
    [
        ("z", spaces.Discrete(3, start=5)),
        ("camera", spaces.Box(0, 255, (12, 12, 3), np.uint8)),
        ("arm angles", spaces.Box(-1, 1, (2, 2), np.float64)),
        ("pair", spaces.Tuple([spaces.MultiDiscrete([2, 3], start=[1, -1]), spaces.MultiBinary(2)])),
        ("level", spaces.Box(0, 1, ())),
    ]
)
CHOICE = spaces.Discrete(4, start=-1)
CHOICES = spaces.MultiDiscrete([2, 3], start=[1, -4])
UNEVEN = spaces.Box(np.float32([0, -5]), np.float32([1, 10]))
LSTM = {"network": {"hidden": [16], "memory": "lstm", "memory_size": 8}}


def case(name, algorithm, observations, actions, settings=None, quick=False):
    return pytest.param(
        algorithm, observations, actions, settings or {}, id=name, marks=() if quick else pytest.mark.slow
    )


CASES = [
    case("everything", "ppo", NESTED, CHOICES, LSTM, quick=True),
    case("scaled", "sac", VECTOR, UNEVEN, quick=True),
    case("dueling", "dqn", spaces.Tuple([spaces.Discrete(9), spaces.Discrete(2)]), CHOICE),
    case("frames", "ddpg", spaces.Box(0, 255, (4, 36, 36), np.uint8), UNEVEN),
    case("float_image", "a2c", spaces.Box(0, 4, (2, 10, 10, 3)), spaces.MultiBinary(3)),
    case("scalars", "td3", spaces.Box(-1, 1, ()), spaces.Box(2, 3, (), np.float64)),
    case("discrete_sac", "sac", spaces.Discrete(20, start=-3), CHOICE),
    case("gsde", "sac", VECTOR, UNEVEN, {"params": {"state_dependent_noise": True}}),
    case("gsde_on_policy", "ppo", VECTOR, UNEVEN, {"params": {"state_dependent_noise": True}}),
    case("clipped", "impala", VECTOR, spaces.Box(np.float32([[-np.inf, -2]]), np.float32([[0.1, 2]])), LSTM),
]


def random_policy(algorithm, observations, actions, settings):
    """Return a policy whose weights are large enough for its actions to vary."""
    spec = parse_spec({"algorithm": algorithm, "env": "Any-v0", "network": {"hidden": [16]}} | settings)
    model, rng = build_model(spec, Spaces(Observations.of(observations), Actions.of(actions))), np.random.default_rng(0)
    weights = model.bind(model.layout.initial(rng))
    for name, array in weights.items():
        if name.endswith("weight") and array.ndim == 2:
            array[:] = rng.normal(0, 2 / np.sqrt(len(array)), array.shape)
    return Policy(spec, model, weights)


def leaves(observation, name="observation"):
    if not isinstance(observation, dict | tuple):
        return {name: observation}
    members = observation.items() if isinstance(observation, dict) else enumerate(observation)
    return {path: leaf for key, member in members for path, leaf in leaves(member, f"{name}.{key}").items()}


def onnx_runner(path):
    session = onnxruntime.InferenceSession(path)
    types = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(uint8)": np.uint8}

    def run(observation, memory):
        inputs = leaves(observation) | dict(zip(["hidden", "cell"], memory, strict=False))
        typed = {one.name: inputs[one.name].astype(types[one.type]) for one in session.get_inputs()}
        return session.run(["action", "next_hidden", "next_cell"][: 1 + len(memory)], typed)

    return run


def torch_runner(path):
    module = torch.export.load(path).module()

    def tensors(value):
        if isinstance(value, dict):
            return {key: tensors(member) for key, member in value.items()}
        return tuple(map(tensors, value)) if isinstance(value, tuple) else torch.from_numpy(value)

    def run(observation, memory):
        outputs = module(tensors(observation), *map(torch.from_numpy, memory))
        return [output.numpy() for output in (outputs if memory else [outputs])]

    return run


@pytest.mark.parametrize(("suffix", "runner"), [("onnx", onnx_runner), ("pt2", torch_runner)])
@pytest.mark.parametrize(("algorithm", "observations", "actions", "settings"), CASES)
def test_an_export_picks_the_policys_actions_for_a_batch_of_any_size(
    algorithm, observations, actions, settings, suffix, runner, tmp_path
):
    policy = random_policy(algorithm, observations, actions, settings)
    run = runner(paceline.export_policy(policy, tmp_path / f"policy.{suffix}"))
    observations.seed(0)
    for rows in (1, 7):
        episodes, expected = [[observations.sample() for _ in range(5)] for _ in range(rows)], []
        for episode in episodes:
            policy.reset()
            expected.append([policy.act(observation) for observation in episode])
        memory = [np.zeros((rows, 8), np.float32)] * 2 if "network" in settings else []
        for step, wanted in zip(zip(*episodes, strict=True), np.swapaxes(expected, 0, 1), strict=True):
            picked, *memory = run(concatenate(observations, step, create_empty_array(observations, rows)), memory)
            assert (picked.shape, picked.dtype) == ((rows, *actions.shape), actions.dtype)
            np.testing.assert_allclose(picked, wanted, atol=1e-4)
    assert len(np.unique(np.reshape(expected, (35, -1)), axis=0)) > 1


def test_a_trained_policy_normalises_observations_near_1000_without_paceline(tmp_path):
    spec = {"algorithm": "ppo", "env": env("Match", observations="offset"), "normalize": {"observations": True}}
    spec |= {"compile": False, "params": {"learning_rate": 3e-3, "rollout_length": 16}, "stop": {"env_steps": 1500}}
    policy = paceline.load_policy(paceline.train(spec, out=tmp_path / "run").folder)
    paceline.export_policy(policy, tmp_path / "policy.onnx")
    program = """
import sys, numpy, onnxruntime
print(onnxruntime.InferenceSession("policy.onnx").run(["action"], {"observation": numpy.float32([[1000], [1001]])})[0])
assert not {"paceline", "torch"} & sys.modules.keys()
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert [policy.act([1000]), policy.act([1001])] == [-1, 1]
    assert printed == "[-1  1]\n"

    graph = onnx.load(tmp_path / "policy.onnx").graph
    assert [value.type.tensor_type.shape.dim[0].dim_param for value in (*graph.input, *graph.output)] == ["batch"] * 2
    assert [weight.name for weight in graph.initializer if "critic" in weight.name] == []
    assert paceline.__path__[0].encode() not in (tmp_path / "policy.onnx").read_bytes()


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"should end in \.onnx or \.pt2"):
        paceline.export_policy(random_policy("dqn", VECTOR, CHOICE, {}), tmp_path / "policy.pt")


NETWORK = """
import torch

class Squares(torch.nn.Module):
    def __init__(self, shape, branching=False):
        super().__init__()
        self.branching, self.layers = branching, torch.nn.Sequential(torch.nn.Linear(*shape, 8), torch.nn.LayerNorm(8))

    def forward(self, x):
        return self.layers(-x if self.branching and x.sum() > 0 else x) ** 2
"""


def trained_with_own_network(folder, **kwargs):
    (folder / "squares.py").write_text(NETWORK)
    spec = {"algorithm": "td3", "env": "Pendulum-v1", "code": [folder / "squares.py"], "compile": False}
    spec |= {"network": {"encoder": {"id": "squares:Squares", "kwargs": kwargs}}, "stop": {"iterations": 1}}
    assert paceline.train(spec, folder / "run").status == "succeeded"
    (folder / "squares.py").unlink()
    return folder / "run"


@pytest.mark.slow
def test_a_users_own_network_is_exported_by_a_process_that_lacks_its_file(tmp_path):
    run = trained_with_own_network(tmp_path)
    subprocess.run([sys.executable, "-m", "paceline", "export", "--trust-code", run, "--out", tmp_path], check=True)
    observations = np.random.default_rng(0).normal(size=(9, 3))
    (picked,) = onnx_runner(tmp_path / "policy.onnx")(observations, [])
    policy = paceline.load_policy(run, trust_code=True)
    np.testing.assert_allclose(picked, list(map(policy.act, observations)), atol=1e-4)


@pytest.mark.slow
def test_a_network_that_branches_on_values_is_refused(tmp_path):
    policy = paceline.load_policy(trained_with_own_network(tmp_path, branching=True), trust_code=True)
    with pytest.raises(ValueError, match="may not branch on values"):
        paceline.export_policy(policy, tmp_path / "policy.onnx")
    assert not (tmp_path / "policy.onnx").exists()
