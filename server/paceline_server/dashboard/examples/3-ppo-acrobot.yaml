# Swing a two-link arm above a line, with normalised observations.
name: PPO on Acrobot
algorithm: ppo
env: Acrobot-v1
normalize:
  observations: true
stop:
  episode_return: -100
  env_steps: 500_000
