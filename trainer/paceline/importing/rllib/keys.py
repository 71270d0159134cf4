"""RLlib's keys: their spellings over the years, and those that need no translation. `config.` is left off."""

from typing import Any

_CONFIG_SECTIONS = """model exploration_config replay_buffer_config optimizer optimization
    policy_model_config q_model_config policy_model q_model"""
SECTIONS = {"stop", "config", *(f"config.{name}" for name in _CONFIG_SECTIONS.split())}

_RETURNS = [
    f"stop.{evaluation}{results}{metric}"
    for evaluation in ("", "evaluation/")
    for results in ("", "sampler_results/", "env_runners/", "env_runner_results/")
    for metric in ("episode_reward_mean", "episode_return_mean")
]
_STEPS = """timesteps_total agent_timesteps_total num_env_steps_sampled num_agent_steps_sampled
    info/num_env_steps_sampled num_env_steps_sampled_lifetime env_runners/num_env_steps_sampled_lifetime"""
_WARM_UP = "learning_starts", "num_steps_sampled_before_learning_starts", "min_size_for_sampling"
_BUFFER = "replay_buffer_config."

_SPELLINGS = {
    "stop.episode_reward_mean": _RETURNS,
    "stop.timesteps_total": [f"stop.{name}" for name in _STEPS.split()],
    "learning_starts": [within + name for within in ("", _BUFFER) for name in _WARM_UP],
    "num_workers": ["num_rollout_workers", "num_env_runners"],
    "num_envs_per_worker": ["num_envs_per_env_runner"],
    "rollout_fragment_length": ["sample_batch_size"],
    "train_batch_size": ["train_batch_size_per_learner"],
    "sgd_minibatch_size": ["minibatch_size"],
    "num_sgd_iter": ["num_epochs"],
    "lambda": ["lambda_"],
    "evaluation_duration": ["evaluation_num_episodes"],
    "min_sample_timesteps_per_iteration": ["timesteps_per_iteration", "min_sample_timesteps_per_reporting"],
    "model.vf_share_layers": ["vf_share_layers"],
    "actor_lr": ["optimization.actor_learning_rate"],
    "critic_lr": ["optimization.critic_learning_rate"],
    "alpha_lr": ["optimization.entropy_learning_rate"],
    "exploration_config.final_epsilon": ["exploration_final_eps"],
    f"{_BUFFER}capacity": ["buffer_size"],
    f"{_BUFFER}prioritized_replay": ["prioritized_replay"],
    f"{_BUFFER}prioritized_replay_alpha": ["prioritized_replay_alpha", f"{_BUFFER}alpha"],
    f"{_BUFFER}prioritized_replay_beta": ["prioritized_replay_beta", f"{_BUFFER}beta"],
    f"{_BUFFER}prioritized_replay_eps": ["prioritized_replay_eps"],
    f"{_BUFFER}worker_side_prioritization": ["worker_side_prioritization"],
    **{
        f"{model}_model_config.{name}": [f"{model}_model.{name}"]
        for model in ("policy", "q")
        for name in ("fcnet_hiddens", "fcnet_activation")
    },
}
ALIASES = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings}

FIXED: dict[str, tuple[Any, ...]] = {
    "batch_mode": ("truncate_episodes",),
    "explore": (True,),
    "normalize_actions": (True,),
    "soft_horizon": (False,),
    "no_done_at_end": (False,),
    "input": ("sampler",),
    "multiagent": (None, {}),
    "callbacks": (None,),
    "grad_clip_by": ("global_norm",),
    "exploration_config.type": ("StochasticSampling",),
    "model.custom_model": (None,),
    "model.use_lstm": (False,),
    "model.use_attention": (False,),
    "model.lstm_use_prev_action": (False,),
    "model.lstm_use_prev_reward": (False,),
    "model.post_fcnet_hiddens": ([],),
    "model.conv_filters": (None,),
    "model.dim": (84,),
    "model.grayscale": (True,),
    "model.framestack": (True,),
    f"{_BUFFER}replay_sequence_length": (1,),
    f"{_BUFFER}prioritized_replay_eps": (1e-6,),
}
"""Settings that are not open to change here, with the values that agree with how things are."""

WITHOUT_EFFECT = {
    "everything runs on torch here": "framework use_pytorch eager_max_retraces *tf_session_args torch_compile_*",
    "it picks among RLlib's implementations": """enable_connectors enable_rl_module_and_learner _enable_*_api
        enable_env_runner_and_connector_v2 _disable_execution_plan_api _disable_preprocessor_api simple_optimizer
        disable_env_checking replay_buffer_config._enable_replay_buffer_api""",
    "only logging depends on it": """log_level log_sys_usage verbose monitor render_env record_env local_dir
        storage_path metrics_* min_time_s_per_* min_iter_time_s min_train_timesteps_per_* min_sample_timesteps_per_*
        keep_per_episode_custom_metrics collect_metrics_timeout optimizer.debug always_attach_evaluation_results""",
    "a run is checkpointed by the clock here, with its buffer": """checkpoint_* keep_checkpoints_num
        store_buffer_in_checkpoints""",
    "only speed, memory or placement depends on it": """num_cpus_* num_gpus_per_* _fake_gpus custom_resources_*
        placement_strategy compress_observations remote_worker_envs remote_env_batch_wait_ms sample_async timeout_s_*
        max_*requests_in_flight_* num_aggregat* num_multi_gpu_tower_stacks num_data_loader_buffers learner_queue_*
        microbatch_size create_env_on_driver resources_per_trial optimizer.max_weight_sync_delay broadcast_interval
        replay_buffer_config.no_local_replay_buffer *replay_buffer_shards_colocated_with_driver""",
    "workers that fail are always replaced here": """max_failures ignore_*_failures recreate_failed_* restart_failed_*
        num_consecutive_*_failures_tolerance""",
    "evaluation is greedy here, and never changes learning": "evaluation_*",
    "actions always stay within their bounds here": "clip_actions",
}
