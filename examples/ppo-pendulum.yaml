algorithm: ppo
env: Pendulum-v1
compile: true
num_envs: 4
network: {activation: relu}
params:
  rollout_length: 256
  minibatch_size: 64
  epochs: 10
  gamma: 0.95
  entropy_coef: 0.01
  learning_rate: {start: 2e-3, end: 1e-4, steps: 100_000}
evaluation: {every_steps: 20_000}
stop: {env_steps: 100_000}
