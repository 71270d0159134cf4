# Plain DQN, which is the only kind that the peers have.
algorithm: dqn
env: CartPole-v1
compile: true
network: {hidden: [64, 64], activation: relu}
buffer: {size: 100_000, middleware: []}
params:
  double: false
  dueling: false
  n_step: 1
  epsilon: 0.05
  batch_size: 64
  learning_starts: 1000
  train_every: 4
  updates_per_train: 1
  target_update_every: 500
stop: {env_steps: 150_000}
