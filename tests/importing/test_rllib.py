import pytest

import paceline
from paceline.importing import Fate, import_config
from paceline.importing.rllib.defaults import DEFAULTS
from paceline.spec import SpecError, load_spec, parse_spec, read_document


def experiment(run, config="", more="", **options):
    return import_config(f"trial: {{env: Pendulum-v1, run: {run}, config: {{{config}}}, {more}}}", **options)


def at(spec, path):
    section, _, name = path.rpartition(".")
    return (spec[section] if section else spec)[name]


@pytest.mark.parametrize("algorithm", DEFAULTS)
def test_each_algorithm_imports_with_no_config(algorithm):
    imported = experiment(algorithm.upper())
    assert parse_spec(read_document(imported.yaml)).algorithm == algorithm
    assert [line.fate for line in imported.account] == [Fate.MAPPED] * 2


@pytest.mark.parametrize(
    ("run", "config", "expected"),
    [
        ("PPO", "", {"params.rollout_length": 2000, "workers.rollout": 2, "params.kl_coef": 0.2}),
        ("PPO", "train_batch_size: 600, num_env_runners: 3, num_envs_per_worker: 4", {"params.rollout_length": 50}),
        ("PPO", "kl_coeff: 0, vf_clip_param: .inf", {"params.kl_coef": None, "params.max_value_loss": None}),
        ("PPO", "eager_tracing: true, framework: tf2", {"compile": True}),
        ("PPO", "model: {fcnet_hiddens: [9], vf_share_layers: true}", {"network.shared_hidden": [9]}),
        ("PPO", "model: {use_lstm: true, max_seq_len: 30}", {"params.rollout_length": 2010}),
        (
            "PPO",
            "lr: 1, lr_schedule: [[0, 0.1], [50, 0.2]]",
            {"params.learning_rate": {"start": 0.1, "end": 0.2, "steps": 50}},
        ),
        ("A2C", "train_batch_size: 80, grad_clip: 8", {"params.max_grad_norm": 0.1, "params.value_coef": 0.25}),
        ("IMPALA", "num_workers: 0", {"workers.rollout": 1, "params.batch_size": 500}),
        ("DQN", "train_batch_size: 48, hiddens: [7]", {"params.batch_size": 48, "network.hidden": [256, 256, 7]}),
        ("DQN", "rollout_fragment_length: 4, training_intensity: 16", {"params.updates_per_train": 2}),
        ("DQN", "prioritized_replay: false, buffer_size: 77", {"buffer.middleware": [], "buffer.size": 77}),
        (
            "APEX",
            "training_intensity: 2, train_batch_size: 200, target_network_update_freq: 900",
            {"params.train_every": 100, "params.target_update_every": 450},
        ),
        ("DDPG", "", {"params.exploration_noise": {"start": 0.04, "end": 0.0008, "steps": 10_000}}),
        ("TD3", "critic_lr: 0.02, smooth_target_policy: false", {"params.target_noise": 0}),
        ("SAC", "tau: 1, target_network_update_freq: 20", {"params.tau": 0.05}),
        ("SAC", "optimization: {critic_learning_rate: 0.02}", {"params.critic_learning_rate": 0.02}),
    ],
)
def test_keys_keep_their_meaning(run, config, expected):
    spec = experiment(run, config).spec
    assert {path: at(spec, path) for path in expected} == expected


@pytest.mark.parametrize(
    "config",
    [
        "learning_starts: 12",
        "num_steps_sampled_before_learning_starts: 12",
        "replay_buffer_config: {num_steps_sampled_before_learning_starts: 12}",
        "replay_buffer_config: {min_size_for_sampling: 12}, learning_starts: 12",
    ],
)
def test_warm_up_has_many_spellings(config):
    imported = experiment("SimpleQ", config)
    assert imported.spec["params"]["learning_starts"] == 12
    assert {line.fate for line in imported.account} == {Fate.MAPPED}


@pytest.mark.parametrize(
    ("run", "stop", "expected"),
    [
        ("PPO", "episode_reward_mean: -9, timesteps_total: 2e5", {"episode_return": -9, "env_steps": 200_000}),
        ("PPO", "env_runners/episode_return_mean: 1, time_total_s: 5", {"episode_return": 1, "seconds": 5}),
        ("PPO", "num_env_steps_sampled_lifetime: 8, training_iteration: 3", {"env_steps": 8, "iterations": 3}),
        ("DQN", "training_iteration: 3", {"env_steps": 3000}),
    ],
)
def test_so_have_the_stop_metrics(run, stop, expected):
    assert experiment(run, more=f"stop: {{{stop}}}").spec["stop"] == expected


def test_a_grid_becomes_a_sweep_in_our_units():
    grids = "train_batch_size: {grid_search: [100, 300]}, model: {fcnet_hiddens: {grid_search: [[4], [5, 6]]}}"
    imported = experiment("PPO", f"{grids}, seed: {{grid_search: [3, 4]}}, framework: {{grid_search: [tf, torch]}}")
    assert imported.spec["sweep"] == {"network.hidden": [[4], [5, 6]], "params.rollout_length": [50, 150]}
    assert (imported.spec["seeds"], len(parse_spec(read_document(imported.yaml)).runs())) == ([3, 4], 8)
    assert "a sweep over params.rollout_length" in imported.account[2].note


def test_values_that_move_together_are_swept_together():
    spec = experiment("A2C", "train_batch_size: {grid_search: [20, 40]}, lr: {grid_search: [0.1, 0.2]}").spec
    runs = [run.params for run in parse_spec(spec).runs()]
    found = [(params.rollout_length, params.max_grad_norm, params.learning_rate.start) for params in runs]
    assert found == [(10, 2, 0.1), (10, 2, 0.2), (20, 1, 0.1), (20, 1, 0.2)]


def test_a_grid_may_be_over_envs_or_inside_their_config():
    text = "{run: PG, env: {grid_search: [Pendulum-v0, Acrobot-v1]}, config: {env_config: {g: {grid_search: [1, 2]}}}}"
    runs = parse_spec(import_config(text).spec).runs()
    assert [(run.env.id[0], run.env.kwargs["g"]) for run in runs] == [("P", 1), ("P", 2), ("A", 1), ("A", 2)]


def test_a_grid_may_stand_for_a_whole_section():
    models = "{fcnet_hiddens: [4]}, {fcnet_activation: relu, mystery: 1}"
    imported = experiment("PPO", f"model: {{grid_search: [{models}]}}", drop_unsupported=True)
    networks = [(run.network.hidden, run.network.activation) for run in parse_spec(imported.spec).runs()]
    assert networks == [([4], "tanh"), ([256, 256], "relu")]
    assert [line.fate for line in imported.account[2:]] == [Fate.MAPPED, Fate.MAPPED, Fate.UNSUPPORTED]


def test_a_grid_that_no_sweep_can_give_is_refused_or_keeps_its_first_value():
    config = "num_workers: {grid_search: [1, 2]}, lr: {grid_search: [0.1, 0.2]}"
    with pytest.raises(SpecError, match=r"config\.num_workers: unsupported"):
        experiment("PPO", config)
    spec = experiment("PPO", config, drop_unsupported=True).spec
    assert (spec["workers"], spec["sweep"]) == ({"rollout": 1}, {"params.learning_rate": [0.1, 0.2]})


def test_env_and_algorithm_pick_one_of_several_experiments():
    text = "a: {run: PG, env: Acrobot-v1}\nb: {run: DQN, env: Acrobot-v1}\nc: {run: DQN, config: {env: CartPole-v0}}"
    assert import_config(text, algorithm="pg").spec["name"] == "a"
    assert import_config(text, env="CartPole-v1").spec["name"] == "c"
    with pytest.raises(SpecError, match=r"2 fit: a \(PG on Acrobot-v1\)"):
        import_config(text, algorithm="dqn")


@pytest.mark.parametrize(
    ("run", "config", "message"),
    [
        ("DQN", "num_atoms: 51", "config.num_atoms: unsupported: only 1 is possible"),
        ("DQN", "noisy: {grid_search: [false, true]}", "config.noisy: unsupported"),
        ("PPO", "model: {custom_model: mine}", "config.model.custom_model: unsupported"),
        ("PPO", "lr_schedule: [[0, 1], [5, 2], [9, 1]]", "config.lr_schedule: unsupported"),
        ("PPO", "num_sgd_iter: 3, num_epochs: 4", "config.num_epochs: is another name for config.num_sgd_iter"),
        ("PPO", "lr: fast", "config.lr: should be a valid number"),
        ("PPO", "lr: {grid_search: []}", "config.lr: should be {grid_search"),
        ("PPO", f"lr: &a {{grid_search: {[*range(99)]}}}, gamma: *a, lambda: *a", "970299 runs, and the limit is 256"),
        ("PPO", ", ".join(f"k{i}: 1" for i in range(300)), "302 keys, and the limit is 200"),
        ("MARWIL", "", "run: 'MARWIL' is not here"),
    ],
    ids=range(10),
)
def test_bad_input_is_named(run, config, message):
    with pytest.raises(SpecError, match=message):
        experiment(run, config)


@pytest.mark.parametrize("run", ["PPO", "DDPG", "SAC"])
def test_an_imported_spec_trains(run, tmp_path):
    config = "num_workers: 0, train_batch_size: 16" + (", num_sgd_iter: 2" if run == "PPO" else ", learning_starts: 0")
    spec = load_spec(experiment(run, config).spec, {"stop.iterations": 1, "compile": False})
    result = paceline.train(spec, tmp_path)
    assert (result.status, result.updates) == ("succeeded", 2 if run == "PPO" else 1)
