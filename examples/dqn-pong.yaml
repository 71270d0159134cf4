# Needs the atari extra. This short run shows that the game trains; winning takes over a million steps, and a GPU.
algorithm: dqn
env: ALE/Pong-v5
network: {hidden: []} # The CNN already ends in a layer of 512.
params:
  batch_size: 32
  learning_rate: 1e-4
  learning_starts: 10_000
  train_every: 8
  target_update_every: 1000
  epsilon: {start: 1, end: 0.01, steps: 100_000}
stop: {env_steps: 20_000}
