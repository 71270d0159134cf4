algorithm: pg
env: CartPole-v1
params:
  learning_rate: {start: 3e-3, end: 0, steps: 200_000}
evaluation: {every_steps: 40_000}
stop: {env_steps: 200_000}
