# Many native vector envs and a small network: over half a million steps a second on two cores.
algorithm: ppo
env: CartPole-v1
compile: true
num_envs: 512
network: {hidden: [32, 32]}
params:
  rollout_length: 32
  minibatch_size: 2048
  epochs: 2
  learning_rate: {start: 5e-3, end: 0, steps: 3_000_000}
stop: {env_steps: 3_000_000}
