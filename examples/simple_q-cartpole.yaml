algorithm: simple_q
env: CartPole-v1
compile: true
network: {hidden: [128, 128]}
params:
  train_every: 16
  updates_per_train: 8
  target_update_every: 256
  epsilon: {start: 1, end: 0.02, steps: 10_000}
  learning_rate: {start: 2e-3, end: 0, steps: 80_000}
evaluation: {every_steps: 10_000}
stop: {env_steps: 80_000}
