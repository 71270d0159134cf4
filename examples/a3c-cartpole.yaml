algorithm: a3c
env: CartPole-v1
params:
  rollout_length: 64
  entropy_coef: 0.005
  learning_rate: {start: 1e-3, end: 0, steps: 300_000}
evaluation: {every_steps: 40_000}
stop: {env_steps: 300_000}
