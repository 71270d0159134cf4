algorithm: ppo
env: Pendulum-v1
num_envs: 4
params:
  rollout_length: 256
  minibatch_size: 64
  epochs: 10
  gamma: 0.9
  initial_log_std: -0.5
  learning_rate: {start: 1e-3, end: 1e-4, steps: 100_000}
evaluation: {every_steps: 20_000}
stop: {env_steps: 100_000}
