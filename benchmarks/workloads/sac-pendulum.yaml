algorithm: sac
env: Pendulum-v1
compile: true
network: {hidden: [256, 256], activation: relu}
buffer: {size: 100_000}
params: {batch_size: 256, learning_starts: 300, train_every: 1, updates_per_train: 1}
stop: {env_steps: 4000}
