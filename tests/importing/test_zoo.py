import pytest

from paceline.importing import Fate, import_config
from paceline.spec import SpecError, read_document

FILE = """
default:
  n_timesteps: 7000
  policy: MlpPolicy
atari:
  n_timesteps: 9000
  policy: CnnPolicy
  frame_stack: 4
  env_wrapper: [stable_baselines3.common.atari_wrappers.AtariWrapper]
Acrobot-v1: &base
  n_timesteps: !!float 4e4
  policy: 'MlpPolicy'
  n_envs: 3
  learning_rate: lin_2e-3
Hopper-v3:
  <<: *base
  n_envs: 5
  normalize: "dict(norm_reward=False)"
"""


def entry(algorithm, keys="", **options):
    return import_config(f"Pendulum-v1: {{n_timesteps: 1000, {keys}}}", f"{algorithm}.yml", **options)


def fates(imported):
    return {line.key: line.fate for line in imported.account}


def test_an_entry_is_picked_by_env_with_what_its_anchor_gives():
    imported = import_config(FILE, "zoo/ppo.yml", "Hopper-v3")
    spec = imported.spec
    assert (spec["algorithm"], spec["num_envs"], spec["stop"]) == ("ppo", 5, {"env_steps": 40_000})
    assert spec["params"]["learning_rate"] == {"start": 0.002, "end": 0, "steps": 40_000}
    assert spec["normalize"] == {"observations": True, "rewards": False}
    keys = ["env", "n_timesteps", "policy", "n_envs", "learning_rate", "normalize.norm_reward"]
    assert fates(imported) == dict.fromkeys(keys, Fate.MAPPED)
    assert read_document(imported.yaml) == spec


@pytest.mark.parametrize(
    ("asked", "env", "steps", "note"),
    [
        ("Hopper-v3", "Hopper-v5", 40_000, "Hopper-v3 is retired"),
        ("Hopper-v4", "Hopper-v4", 40_000, "the entry Hopper-v3"),
        ("acrobot-V1", "Acrobot-v1", 40_000, "Acrobot-v1"),
        ("Pendulum-v0", "Pendulum-v1", 7000, "the entry default"),
        ("CartPole-v0", "CartPole-v0", 7000, "the entry default"),
        ("Mine-v0", "Mine-v0", 7000, "list the file that registers it"),
        ("ALE/Pong-v5", {"id": "ALE/Pong-v5", "frame_stack": 4}, 9000, "the entry atari"),
    ],
)
def test_the_account_says_which_env_and_entry_were_taken(asked, env, steps, note):
    imported = import_config(FILE, "a2c.yml", asked)
    assert (imported.spec["env"], imported.spec["stop"]["env_steps"]) == (env, steps)
    assert note in imported.account[0].note


@pytest.mark.parametrize(
    ("algorithm", "hidden", "params"),
    [
        ("ppo", [64, 64], {"learning_rate": 3e-4, "rollout_length": 2048, "minibatch_size": 64, "epochs": 10}),
        ("a2c", [64, 64], {"optimizer": "rmsprop", "optimizer_epsilon": 1e-5, "normalize_advantages": False}),
        ("dqn", [64, 64], {"double": False, "dueling": False, "n_step": 1, "target_update_every": 10_000}),
        ("ddpg", [400, 300], {"exploration_noise": 0, "twin_critics": False, "learning_starts": 100}),
        ("td3", [400, 300], {"exploration_noise": 0, "twin_critics": True, "policy_delay": 2}),
        ("sac", [256, 256], {"learning_rate": 3e-4, "learn_temperature": True, "initial_temperature": 1}),
    ],
)
def test_a_key_left_out_means_stable_baselines_default(algorithm, hidden, params):
    spec = entry(algorithm).spec
    assert {name: spec["params"][name] for name in params} == params
    assert (spec["network"]["hidden"], spec["num_envs"]) == (hidden, 1)
    assert not any(spec["normalize"].values())
    assert not spec.get("buffer", {}).get("middleware")


@pytest.mark.parametrize(
    ("algorithm", "keys", "params"),
    [
        ("sac", "n_envs: 4, train_freq: 8, gradient_steps: -1", {"train_every": 32, "updates_per_train": 32}),
        ("sac", "train_freq: [6, step], gradient_steps: 2", {"train_every": 6, "updates_per_train": 2}),
        ("td3", "train_freq: [2, episode], gradient_steps: -1", {"train_every_episodes": 2}),
        ("td3", "train_freq: [1, episode]", {"updates_after_episodes": 1}),
        ("sac", "ent_coef: auto_0.3", {"initial_temperature": 0.3, "learn_temperature": True}),
        ("sac", "ent_coef: 0.2, target_entropy: -2", {"learn_temperature": False, "target_entropy": -2}),
        ("sac", "use_sde: yes, use_sde_at_warmup: True", {"initial_log_std": -3, "random_steps": 0}),
        ("ppo", "use_sde: True, sde_sample_freq: 5", {"state_dependent_noise": True, "noise_resample_every": 5}),
        ("ddpg", "noise_type: ornstein-uhlenbeck, noise_std: 0.3", {"noise_type": "ornstein_uhlenbeck"}),
        ("dqn", "exploration_fraction: 0.25", {"epsilon": {"start": 1, "end": 0.05, "steps": 250}}),
        ("a2c", "use_rms_prop: False", {"optimizer": "adam", "optimizer_epsilon": 1e-5}),
        (
            "a2c",
            "policy_kwargs: 'dict(optimizer_class=RMSpropTFLike, optimizer_kwargs=dict(eps=1e-3))'",
            {"optimizer": "rmsprop_tf", "optimizer_epsilon": 1e-3},
        ),
    ],
)
def test_keys_keep_their_meaning(algorithm, keys, params):
    found = entry(algorithm, keys).spec["params"]
    assert {name: found[name] for name in params} == params


@pytest.mark.parametrize(
    "kwargs",
    [
        '"dict(ortho_init=False, activation_fn=th.nn.ReLU,\n  net_arch=[9, dict(pi=[8], vf=(7, 6))],)"',
        "{ortho_init: false, activation_fn: ReLU, net_arch: [9, {pi: [8], vf: [7, 6]}]}",
    ],
)
def test_policy_kwargs_may_be_python_or_yaml(kwargs):
    widths = {"shared_hidden": [9], "hidden": [8], "critic_hidden": [7, 6]}
    network = entry("ppo", f"policy_kwargs: {kwargs}").spec["network"]
    assert network == widths | {"activation": "relu", "initialization": "uniform"}


def test_python_is_never_run_and_wrappers_are_never_imported(tmp_path):
    with pytest.raises(SpecError, match="policy_kwargs: may hold only values and names"):
        entry("ppo", f"""policy_kwargs: "dict(net_arch=open('{tmp_path}/ran', 'w'))" """)
    assert not list(tmp_path.iterdir())
    spec = entry("ppo", "env_wrapper: [absent.module.Wrap, {gym.wrappers.old.TimeLimit: {steps: 3}}]").spec
    limit = {"id": "gymnasium.wrappers:TimeLimit", "kwargs": {"steps": 3}}
    assert spec["env"]["wrappers"] == ["absent.module:Wrap", limit]


def test_smooth_noise_that_would_last_only_one_step_is_refused():
    with pytest.raises(SpecError, match="use_sde: unsupported: with train_freq in episodes"):
        entry("sac", "use_sde: true, train_freq: [1, episode]")


def test_an_unsupported_key_is_refused_until_it_is_dropped():
    keys = "target_kl: 0.02, clip_range_vf: null, verbose: 1, n_epoch: 3, policy_kwargs: dict(activation_fn=nn.Mish)"
    with pytest.raises(SpecError, match=r"(?s)n_epoch: unsupported.*Did you mean n_epochs.*--drop-unsupported") as e:
        entry("ppo", keys)
    refused = ["target_kl", "n_epoch", "policy_kwargs.activation_fn"]
    assert [problem.path for problem in e.value.problems[:-1]] == refused
    dropped = entry("ppo", keys, drop_unsupported=True)
    assert dropped.spec == entry("ppo").spec
    assert [key for key, fate in fates(dropped).items() if fate is Fate.UNSUPPORTED] == refused
    assert [key for key, fate in fates(dropped).items() if fate is Fate.NO_EFFECT] == ["clip_range_vf", "verbose"]


@pytest.mark.parametrize(
    ("text", "filename", "env", "message"),
    [
        (FILE, "ppo.yml", None, "--env: is required. .*Acrobot-v1, Hopper-v3"),
        (FILE, "ppo.yml", "Acrobat-v1", "no entry for 'Acrobat-v1'. Did you mean Acrobot-v1"),
        (FILE, "tqc.yml", "Acrobot-v1", "--algorithm: is required"),
        (FILE, "ppo_lstm.yml", "Acrobot-v1", "--algorithm: is required"),
        ("A-v0: {policy: MlpPolicy}", "ppo.yml", None, "n_timesteps: is required"),
        ("A-v0: {n_timesteps: 9, gamma: 2}", "ppo.yml", None, "gamma: should be less than or equal to 1"),
        ("A-v0: {n_timesteps: 9, n_envs: 1e6}", "ppo.yml", None, "n_envs: as num_envs it should be less"),
        ("A-v0: {n_timesteps: 9, learning_rate: lin_x}", "ppo.yml", None, "learning_rate: should be a valid number"),
        ("A-v0:\n  n_timesteps: 9\n  n_timesteps: 8", "ppo.yml", None, "line 3.*duplicate key"),
        ("# nothing\n", "ppo.yml", None, "line 1: the file is empty"),
        ("[1, 2]", "ppo.yml", None, "expected rl-zoo's env ids"),
        ("{algorithm: ppo, env: A-v0}", "", None, "a Paceline spec already"),
    ],
)
def test_bad_input_is_named(text, filename, env, message):
    with pytest.raises(SpecError, match=message):
        import_config(text, filename, env)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_gives_the_clean_result(encoding):
    saved = f"# réglages\n\n{FILE}".replace("n_envs", "N_Envs").replace("\n", "\r\n").encode(encoding)
    assert import_config(saved, "PPO.YML", "Acrobot-v1").spec == import_config(FILE, "ppo.yml", "Acrobot-v1").spec
