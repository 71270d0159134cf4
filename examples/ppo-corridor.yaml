# A user's own env, which only a policy with memory can solve. Without it the mean return stays at 0.5.
algorithm: ppo
code: [corridor.py]
env: {id: Corridor-v0, kwargs: {length: 6}}
network: {memory: lstm}
params: {rollout_length: 64, epochs: 4}
evaluation: {every_steps: 5000}
stop: {env_steps: 15_000}
