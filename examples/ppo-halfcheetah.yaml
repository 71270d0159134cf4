# Needs the mujoco extra.
algorithm: ppo
env: HalfCheetah-v5
compile: true
num_envs: 4
network: {hidden: [128, 128], activation: relu}
params:
  rollout_length: 256
  epochs: 10
  minibatch_size: 128
  gamma: 0.98
  gae_lambda: 0.92
  initial_log_std: -1
  learning_rate: {start: 4e-4, end: 5e-5, steps: 200_000}
evaluation: {every_steps: 50_000, episodes: 3}
stop: {env_steps: 200_000}
