algorithm: a2c
env: CartPole-v1
params:
  rollout_length: 32
  learning_rate: {start: 1e-3, end: 0, steps: 150_000}
evaluation: {every_steps: 25_000}
stop: {env_steps: 150_000}
