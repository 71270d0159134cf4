"""What a key that an entry leaves out means: the defaults of Stable-Baselines3 2.9 and of rl-zoo."""

from typing import Any

_ALL: dict[str, Any] = {
    "policy": "MlpPolicy",
    "n_envs": 1,
    "gamma": 0.99,
    "normalize": False,
    "frame_stack": None,
    "env_wrapper": None,
    "env_kwargs": None,
    "seed": None,
    "policy_kwargs.net_arch": None,
    "policy_kwargs.activation_fn": "ReLU",
    "policy_kwargs.optimizer_class": "Adam",
}
_NOISY = {"use_sde": False, "sde_sample_freq": -1}
_ON_POLICY = _NOISY | {
    "ent_coef": 0.0,
    "vf_coef": 0.5,
    "max_grad_norm": 0.5,
    "policy_kwargs.activation_fn": "Tanh",
    "policy_kwargs.ortho_init": True,
    "policy_kwargs.log_std_init": 0.0,
}
_REPLAY = {
    "buffer_size": 1_000_000,
    "learning_starts": 100,
    "batch_size": 256,
    "train_freq": 1,
    "gradient_steps": 1,
    "n_steps": 1,
}
_DETERMINISTIC = _REPLAY | {"learning_rate": 1e-3, "tau": 0.005, "noise_type": None, "noise_std": None}

_OWN: dict[str, dict[str, Any]] = {
    "a2c": _ON_POLICY
    | {"learning_rate": 7e-4, "n_steps": 5, "gae_lambda": 1.0, "normalize_advantage": False}
    | {"use_rms_prop": True, "rms_prop_eps": 1e-5},
    "ppo": _ON_POLICY
    | {"learning_rate": 3e-4, "n_steps": 2048, "gae_lambda": 0.95, "normalize_advantage": True}
    | {"batch_size": 64, "n_epochs": 10, "clip_range": 0.2},
    "dqn": _REPLAY
    | {"learning_rate": 1e-4, "batch_size": 32, "train_freq": 4, "max_grad_norm": 10, "target_update_interval": 10_000}
    | {"exploration_fraction": 0.1, "exploration_initial_eps": 1.0, "exploration_final_eps": 0.05},
    "ddpg": _DETERMINISTIC | {"policy_kwargs.n_critics": 1},
    "td3": _DETERMINISTIC
    | {"policy_kwargs.n_critics": 2, "policy_delay": 2, "target_policy_noise": 0.2, "target_noise_clip": 0.5},
    "sac": _REPLAY
    | _NOISY
    | {"learning_rate": 3e-4, "tau": 0.005, "ent_coef": "auto", "target_entropy": "auto", "use_sde_at_warmup": False}
    | {"policy_kwargs.log_std_init": -3.0},
}
DEFAULTS = {algorithm: _ALL | own for algorithm, own in _OWN.items()}

MLP_WIDTHS = {
    "a2c": [64, 64],
    "ppo": [64, 64],
    "dqn": [64, 64],
    "ddpg": [400, 300],
    "td3": [400, 300],
    "sac": [256, 256],
}
CNN_WIDTHS = {"a2c": [], "ppo": [], "dqn": [], "ddpg": [256, 256], "td3": [256, 256], "sac": [256, 256]}
"""Of the layers after the convolutions' own dense one."""
