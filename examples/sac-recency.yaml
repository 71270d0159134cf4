# A user's own middleware, which takes every fourth batch from the newest rows.
algorithm: sac
code: [recency.py]
env: Pendulum-v1
network: {hidden: [64, 64]}
buffer:
  middleware:
    - custom: {id: "recency:Recency", kwargs: {newest: 1000, every: 4}}
stop: {env_steps: 20_000, episode_return: -200}
