algorithm: ppo
env: CartPole-v1
params:
  rollout_length: 64
  epochs: 4
  learning_rate: {start: 1e-3, end: 0, steps: 100_000}
evaluation: {every_steps: 20_000}
stop: {env_steps: 100_000}
