"""What a key that a file leaves out means: the defaults of RLlib 2.6, which still had all of these algorithms."""

from typing import Any

_ALL: dict[str, Any] = {
    "gamma": 0.99,
    "lr_schedule": None,
    "grad_clip": None,
    "seed": None,
    "clip_rewards": None,
    "env_config": None,
    "evaluation_interval": None,
    "evaluation_duration": 10,
    "num_workers": 0,
    "num_envs_per_worker": 1,
    "rollout_fragment_length": "auto",
    "observation_filter": "NoFilter",
    "min_sample_timesteps_per_iteration": 0,
    "model.fcnet_hiddens": [256, 256],
    "model.fcnet_activation": "tanh",
}
_ON_POLICY = {
    "num_workers": 2,
    "lambda": 1.0,
    "grad_clip": 40.0,
    "vf_loss_coeff": 0.5,
    "entropy_coeff": 0.01,
    "entropy_coeff_schedule": None,
    "model.vf_share_layers": True,
    "model.use_lstm": False,
    "model.lstm_cell_size": 256,
    "model.max_seq_len": 20,
}
_PG = {"lr": 4e-4, "train_batch_size": 200, "num_workers": 0, "grad_clip": None, "entropy_coeff": 0.0}
_PPO = {
    "lr": 5e-5,
    "grad_clip": None,
    "train_batch_size": 4000,
    "sgd_minibatch_size": 128,
    "num_sgd_iter": 30,
    "clip_param": 0.3,
    "vf_clip_param": 10.0,
    "vf_loss_coeff": 1.0,
    "entropy_coeff": 0.0,
    "use_kl_loss": True,
    "kl_coeff": 0.2,
    "kl_target": 0.01,
    "model.vf_share_layers": False,
}
_VTRACE = _ON_POLICY | {
    "lr": 5e-4,
    "rollout_fragment_length": 50,
    "train_batch_size": 500,
    "num_sgd_iter": 1,
    "vtrace_clip_rho_threshold": 1.0,
    "opt_type": "adam",
    "epsilon": 0.1,
}
_REPLAY = {
    "n_step": 1,
    "training_intensity": None,
    "replay_buffer_config.type": "MultiAgentPrioritizedReplayBuffer",
    "replay_buffer_config.capacity": 50_000,
    "replay_buffer_config.prioritized_replay_alpha": 0.6,
    "replay_buffer_config.prioritized_replay_beta": 0.4,
}
_UNIFORM = {"replay_buffer_config.type": "MultiAgentReplayBuffer"}
_Q = _REPLAY | {
    "lr": 5e-4,
    "adam_epsilon": 1e-8,
    "grad_clip": 40.0,
    "train_batch_size": 32,
    "learning_starts": 1000,
    "target_network_update_freq": 500,
    "min_sample_timesteps_per_iteration": 1000,
    "exploration_config.type": "EpsilonGreedy",
    "exploration_config.initial_epsilon": 1.0,
    "exploration_config.final_epsilon": 0.02,
    "exploration_config.epsilon_timesteps": 10_000,
}
_DQN = _Q | {"double_q": True, "dueling": True, "hiddens": [256]}
_CONTROL = _REPLAY | {"train_batch_size": 256, "learning_starts": 1500, "target_network_update_freq": 0}
_DDPG = _CONTROL | {
    "actor_lr": 1e-3,
    "critic_lr": 1e-3,
    "tau": 0.002,
    "l2_reg": 1e-6,
    "use_huber": False,
    "twin_q": False,
    "policy_delay": 1,
    "smooth_target_policy": False,
    "target_noise": 0.2,
    "target_noise_clip": 0.5,
    "actor_hiddens": [400, 300],
    "critic_hiddens": [400, 300],
    "actor_hidden_activation": "relu",
    "min_sample_timesteps_per_iteration": 1000,
    "exploration_config.type": "OrnsteinUhlenbeckNoise",
    "exploration_config.random_timesteps": 1000,
    "exploration_config.stddev": 0.1,
    "exploration_config.ou_base_scale": 0.1,
    "exploration_config.ou_theta": 0.15,
    "exploration_config.ou_sigma": 0.2,
    "exploration_config.initial_scale": 1.0,
    "exploration_config.final_scale": 0.02,
    "exploration_config.scale_timesteps": 10_000,
}
_TD3 = {
    "tau": 0.005,
    "l2_reg": 0.0,
    "twin_q": True,
    "policy_delay": 2,
    "smooth_target_policy": True,
    "train_batch_size": 100,
    "learning_starts": 10_000,
    "replay_buffer_config.capacity": 1_000_000,
    "exploration_config.type": "GaussianNoise",
    "exploration_config.random_timesteps": 10_000,
    "exploration_config.final_scale": 1.0,
    "exploration_config.scale_timesteps": 1,
}
_SAC = {
    "actor_lr": 3e-4,
    "critic_lr": 3e-4,
    "alpha_lr": 3e-4,
    "tau": 0.005,
    "initial_alpha": 1.0,
    "target_entropy": "auto",
    "replay_buffer_config.capacity": 1_000_000,
    "min_sample_timesteps_per_iteration": 100,
    "policy_model_config.fcnet_hiddens": [256, 256],
    "policy_model_config.fcnet_activation": "relu",
    "q_model_config.fcnet_hiddens": [256, 256],
}
_APEX = {
    "num_workers": 32,
    "n_step": 3,
    "rollout_fragment_length": 50,
    "train_batch_size": 512,
    "training_intensity": 1,
    "learning_starts": 50_000,
    "target_network_update_freq": 500_000,
    "min_sample_timesteps_per_iteration": 25_000,
    "replay_buffer_config.capacity": 2_000_000,
    "optimizer.num_replay_buffer_shards": 4,
}

_OWN: dict[str, dict[str, Any]] = {
    "pg": _ON_POLICY | _PG,
    "a2c": _ON_POLICY | {"lr": 1e-4, "train_batch_size": 32},
    "a3c": _ON_POLICY | {"lr": 1e-4, "rollout_fragment_length": 10},
    "ppo": _ON_POLICY | _PPO,
    "appo": _VTRACE | {"clip_param": 0.4},
    "impala": _VTRACE,
    "simple_q": _Q | _UNIFORM | {"rollout_fragment_length": 4},
    "dqn": _DQN,
    "apex": _DQN | _APEX | {"exploration_config.type": "PerWorkerEpsilonGreedy"},
    "ddpg": _DDPG,
    "td3": _DDPG | _UNIFORM | _TD3,
    "apex_ddpg": _DDPG | _APEX | {"exploration_config.type": "PerWorkerOrnsteinUhlenbeckNoise"},
    "sac": _CONTROL | _SAC,
}
DEFAULTS = {algorithm: _ALL | own for algorithm, own in _OWN.items()}
ALGORITHMS = {name.replace("_", "").upper(): name for name in DEFAULTS} | {"APEXDQN": "apex"}
"""By the letters and digits of `run`."""
