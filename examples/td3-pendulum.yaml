algorithm: td3
env: Pendulum-v1
compile: true
network: {hidden: [64, 64]}
params:
  batch_size: 128
  gamma: 0.98
  learning_rate: {start: 3e-3, end: 1e-4, steps: 20_000}
evaluation: {every_steps: 5000}
stop: {env_steps: 20_000}
