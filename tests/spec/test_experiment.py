import json
from pathlib import Path

import numpy as np
import pytest

from paceline.spec import SpecError, load_spec, parse_spec, read_document, spec_schema
from paceline.spec.defaults import PROFILES

ROOT = Path(__file__).parents[2]


def parse(text, algorithm="dqn"):
    return parse_spec({"algorithm": algorithm, "env": "CartPole-v1"} | read_document(text))


@pytest.mark.parametrize("algorithm", PROFILES)
def test_a_resolved_spec_is_json_that_parses_back_to_itself(algorithm):
    document = parse_spec({"algorithm": algorithm, "env": "Any-v0"}).document()
    assert parse_spec(json.loads(json.dumps(document))).document() == document
    assert document["stop"]["env_steps"] > 0
    assert document["params"].keys() == spec_schema()["algorithms"][algorithm]["params"]["properties"].keys()


@pytest.mark.parametrize(("typed", "name"), [("SimpleQ", "simple_q"), ("Ape-X", "apex"), ("APEX_DDPG", "apex_ddpg")])
def test_an_algorithm_may_be_spelt_in_any_way(typed, name):
    assert parse("seed: 0", typed).algorithm == name


@pytest.mark.parametrize("typed", ["1e6", "1_000_000", "1000000.0", "'1e6'", "'1_000_000'", "1E+6"])
def test_whole_numbers_as_people_type_them(typed):
    steps = parse(f"stop: {{env_steps: {typed}}}").stop.env_steps
    assert (steps, type(steps)) == (1_000_000, int)


@pytest.mark.parametrize("typed", ["1e-5", "1e-05", "'1e-5'", "0.00001"])
def test_small_numbers_as_people_type_them(typed):
    assert parse(f"params: {{learning_rate: {typed}}}").params.learning_rate.at(0) == 1e-5


def test_a_schedule_moves_in_a_line_and_then_stays():
    epsilon = parse("params: {epsilon: {start: 1, end: 0.5, steps: 100}}").params.epsilon
    assert [epsilon.at(steps) for steps in (0, 50, 100, 1000)] == [1, 0.75, 0.5, 0.5]


def test_a_section_keeps_the_algorithms_other_defaults():
    assert parse("params: {epsilon: {end: 0.1}}").params.epsilon.at(10_000) == pytest.approx(0.55)
    assert parse("buffer: {size: 50}").buffer.uses("priority")
    assert not parse("buffer: {middleware: []}").buffer.uses("priority")
    assert parse("network: {hidden: [8]}", "ppo").network.activation == "tanh"


@pytest.mark.parametrize(
    ("algorithm", "text", "message"),
    [
        ("ppo", "params: {lerning_rate: 1}", "params.lerning_rate: unknown key for ppo. Did you mean learning_rate?"),
        ("ppo", "sead: 1", "sead: unknown key. Did you mean seed?"),
        ("pop", "seed: 1", "algorithm: unknown algorithm 'pop'."),
        ("ppo", "params: {gamma: 2}", "params.gamma: should be less than or equal to 1, got 2."),
        ("ppo", "params: {learning_rate: .nan}", "params.learning_rate: should be a number"),
        ("ppo", "stop: {env_steps: 1.5}", "stop.env_steps: should be a valid integer"),
        ("ppo", "num_envs: true", "num_envs: should be a number, got true."),
        ("ppo", "network: 3", "network: should be a mapping"),
        ("ppo", "buffer: {size: 10}", "buffer: ppo learns from each rollout directly"),
        ("ppo", "{seed: 1, seeds: [2]}", "seeds: give seed or seeds, not both."),
        ("ppo", "{network: {memory: lstm}, params: {rollout_length: 40}}", "params.sequence_length: 16 does not"),
        ("ppo", "sweep: {params.gamma: [0.9, 7]}", "params.gamma: should be less than or equal to 1, got 7."),
        ("ppo", f"sweep: {{seed: {list(range(300))}}}", "sweep: makes 300 runs, and the limit is 256."),
        ("ppo", "evaluation: {episodes: 2}", "evaluation.every_steps: is required"),
        ("dqn", "params: {epsilon: 2}", "params.epsilon: is a probability"),
        ("dqn", "network: {memory: lstm}", "network.memory: dqn has no recurrent form."),
        ("dqn", "buffer: {middleware: [{priority: {alfa: 1}}]}", "buffer.middleware.0.priority.alfa: unknown key."),
        ("dqn", "buffer: {middleware: [padding]}", "buffer.middleware.0.padding: reshapes groups"),
        ("dqn", "buffer: {middleware: [priority, priority]}", "lists priority more than once"),
        ("impala", "workers: {rollout: 0}", "workers.rollout: impala is asynchronous"),
        ("impala", "buffer: {middleware: [priority]}", "buffer.middleware: impala has no TD errors"),
    ],
)
def test_a_bad_spec_names_its_field(algorithm, text, message):
    with pytest.raises(SpecError) as refusal:
        parse(text, algorithm)
    assert message in str(refusal.value)


def test_every_bad_field_is_named_at_once():
    with pytest.raises(SpecError) as refusal:
        parse_spec({"algorithm": "ppo", "seed": -1, "params": {"epochs": 0}})
    assert {problem.path for problem in refusal.value.problems} == {"env", "seed", "params.epochs"}


def test_a_sweep_is_a_grid_times_the_seeds_and_each_run_has_its_own_algorithms_defaults():
    runs = parse("{seeds: [4, 5], sweep: {algorithm: [dqn, ppo]}}").runs()
    assert [(run.algorithm, run.seed, run.num_envs) for run in runs] == [
        ("dqn", 4, 1),
        ("dqn", 5, 1),
        ("ppo", 4, 8),
        ("ppo", 5, 8),
    ]
    assert len({run.name for run in runs}) == 4


@pytest.mark.parametrize(
    "text", ["code: [a.py]", "env: 'm:E-v0'", "env: {id: E, wrappers: ['m:W']}", "sweep: {env: ['m:E']}"]
)
def test_whatever_imports_something_counts_as_user_code(text):
    assert parse(text).runs_user_code
    assert not parse("seed: 1").runs_user_code


def test_paths_are_relative_to_the_spec_and_overrides_reach_inside_it(tmp_path):
    (tmp_path / "spec.yaml").write_text("algorithm: ppo\nenv: E\ncode: mine.py\nseeds: [1, 2]\n")
    spec = load_spec(tmp_path / "spec.yaml", {"env.kwargs.size": 3, "seed": 7})
    assert (spec.code, spec.env.id, spec.env.kwargs, spec.seed) == ([tmp_path / "mine.py"], "E", {"size": 3}, 7)


@pytest.mark.parametrize(
    "path", [*ROOT.glob("examples/*.yaml"), *ROOT.glob("benchmarks/workloads/*")], ids=lambda p: p.name
)
def test_the_shipped_specs_parse_and_are_named_for_their_algorithm(path):
    assert path.name.startswith(f"{load_spec(path).algorithm}-")


def test_every_algorithm_has_an_example():
    assert {path.name.partition("-")[0] for path in ROOT.glob("examples/*.yaml")} >= PROFILES.keys()


def test_an_override_ends_the_sweep_over_its_key():
    document = {"algorithm": "ppo", "env": "E", "sweep": {"params.gamma": [0.1, 0.2]}}
    assert [run.params.gamma for run in load_spec(document, {"params.gamma": 0.5}).runs()] == [0.5]


def test_json_and_python_values_arrive_whole():
    assert parse(json.dumps({"name": "\N{ROCKET}"})).name == "\N{ROCKET}"
    settings = {"env": {"id": "E", "kwargs": {"size": (2, np.int64(3))}}, "params": {"learning_rate": np.float32(0.5)}}
    spec = parse_spec({"algorithm": "ppo"} | settings)
    assert (spec.env.kwargs, spec.params.learning_rate.end) == ({"size": [2, 3]}, 0.5)
