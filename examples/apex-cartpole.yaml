algorithm: apex
env: CartPole-v1
compile: true
params:
  n_step: 5
  learning_rate: {start: 1e-3, end: 0, steps: 100_000}
evaluation: {every_steps: 20_000}
stop: {env_steps: 100_000}
