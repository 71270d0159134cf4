# A user's own torch module, between the observations and the actor and critic.
algorithm: ppo
code: [residual.py]
env: CartPole-v1
network:
  encoder: {id: "residual:Residual", kwargs: {width: 32, blocks: 1}}
  hidden: [32]
params: {learning_rate: 3e-4}
stop: {env_steps: 100_000, episode_return: 475}
