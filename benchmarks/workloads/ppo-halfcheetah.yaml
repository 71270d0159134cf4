algorithm: ppo
env: HalfCheetah-v5
compile: true
num_envs: 8
network: {hidden: [64, 64], activation: tanh}
params: {rollout_length: 128, minibatch_size: 256, epochs: 4, learning_rate: 3e-4}
stop: {env_steps: 200_000}
