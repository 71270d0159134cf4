algorithm: ppo
env: CartPole-v1
params:
  rollout_length: 64
  gamma: 0.98
  gae_lambda: 0.9
  learning_rate: {start: 1e-3, end: 0, steps: 100_000}
evaluation: {every_steps: 20_000}
stop: {env_steps: 100_000}
