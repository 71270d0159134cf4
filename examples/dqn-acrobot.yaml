algorithm: dqn
env: Acrobot-v1
compile: true
buffer: {size: 50_000, middleware: []}
params:
  n_step: 2
  batch_size: 128
  train_every: 16
  updates_per_train: 16
  target_update_every: 250
  epsilon: {start: 1, end: 0.05, steps: 12_000}
  learning_rate: {start: 1e-3, end: 0, steps: 100_000}
evaluation: {every_steps: 20_000}
stop: {env_steps: 100_000}
