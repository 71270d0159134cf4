# The same pole, on-policy, with one run for each of three seeds.
name: PPO on CartPole
algorithm: ppo
env: CartPole-v1
seeds: [0, 1, 2]
stop:
  episode_return: 475
  env_steps: 300_000
