algorithm: dqn
env: CartPole-v1
compile: true
params:
  n_step: 30
  gamma: 0.997
  train_every: 16
  updates_per_train: 4
  target_update_every: 256
  epsilon: {start: 1, end: 0.02, steps: 8000}
  learning_rate: {start: 1e-3, end: 0, steps: 50_000}
evaluation: {every_steps: 10_000}
stop: {env_steps: 50_000}
