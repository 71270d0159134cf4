# Balance a pole, learning from a prioritised replay buffer.
name: DQN on CartPole
algorithm: dqn
env: CartPole-v1
compile: false
stop:
  episode_return: 475
  env_steps: 300_000
