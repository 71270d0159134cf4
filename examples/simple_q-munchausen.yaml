# A user's own algorithm: a new loss, with SimpleQ's networks, acting and replay.
name: munchausen
algorithm: simple_q
code: [munchausen.py]
parts:
  learner: {id: "munchausen:Munchausen", kwargs: {temperature: 0.03}}
env: CartPole-v1
params: {learning_rate: 1e-3, target_update_every: 200}
stop: {env_steps: 150_000, episode_return: 300}
