# Every algorithm, at sizes and on envs that the workloads do not cover. Each case names the peers that can do its work.
PG, 4 envs: # A2C with no bootstrapping inside a rollout is the same work.
  peers: [sb3]
  spec: {algorithm: pg, env: Acrobot-v1, num_envs: 4, network: {hidden: [32]}}
A2C, 16 envs, 5 steps:
  peers: [sb3]
  spec: {algorithm: a2c, env: CartPole-v1, num_envs: 16, params: {rollout_length: 5}}
A3C, 2 workers:
  peers: []
  spec: {algorithm: a3c, env: CartPole-v1}
PPO, 1 env, batch 64:
  peers: [sb3, sbx]
  spec: {algorithm: ppo, env: Acrobot-v1, num_envs: 1, params: {rollout_length: 1024, minibatch_size: 64, epochs: 10}}
PPO, 1,024 envs, batch 4,096:
  peers: [sb3, sbx]
  spec: {algorithm: ppo, env: CartPole-v1, num_envs: 1024, params: {rollout_length: 16, minibatch_size: 4096, epochs: 4}}
PPO, 64 envs, 256x256:
  peers: [sb3, sbx]
  spec:
    algorithm: ppo
    env: Pendulum-v1
    num_envs: 64
    network: {hidden: [256, 256]}
    params: {rollout_length: 32, minibatch_size: 512, epochs: 5}
PPO, Dict:
  peers: [sb3]
  spec: {algorithm: ppo, env: Reach-v0, code: [case_envs.py], params: {minibatch_size: 128, epochs: 6}}
PPO, images:
  peers: [sb3]
  spec:
    algorithm: ppo
    env: Catch-v0
    code: [case_envs.py]
    network: {hidden: []}
    params: {rollout_length: 32, minibatch_size: 128, epochs: 3}
PPO, LSTM:
  peers: [sb3]
  spec:
    algorithm: ppo
    env: CartPole-v1
    network: {memory: lstm, memory_size: 64}
    params: {rollout_length: 64, minibatch_size: 256, epochs: 4}
PPO, 2 workers:
  peers: [sb3, sbx, rllib]
  spec:
    algorithm: ppo
    env: Acrobot-v1
    workers: {rollout: 2}
    num_envs: 4
    params: {rollout_length: 256, minibatch_size: 512, epochs: 4}
IMPALA:
  peers: [rllib]
  spec: {algorithm: impala, env: CartPole-v1, params: {rollout_length: 64}}
APPO:
  peers: [rllib]
  spec: {algorithm: appo, env: CartPole-v1, params: {rollout_length: 64}}
SimpleQ, an update each step:
  peers: [sb3, sbx]
  spec: {algorithm: simple_q, env: Acrobot-v1, params: {batch_size: 32, train_every: 1}}
DQN, 16 envs, 256x256:
  peers: [sb3, sbx]
  spec:
    algorithm: simple_q
    env: MountainCar-v0
    num_envs: 16
    network: {hidden: [256, 256]}
    params: {batch_size: 128, train_every: 16, updates_per_train: 2}
DQN, prioritised, double, dueling:
  peers: [rllib]
  spec: {algorithm: dqn, env: CartPole-v1}
DQN, images:
  peers: [sb3]
  spec:
    algorithm: simple_q
    env: Catch-v0
    code: [case_envs.py]
    network: {hidden: []}
    buffer: {size: 10_000}
    params: {batch_size: 32, learning_starts: 200}
Ape-X, 2 workers:
  peers: []
  spec: {algorithm: apex, env: CartPole-v1}
DDPG, 64x64:
  peers: [sb3, sbx]
  spec: {algorithm: ddpg, env: Pendulum-v1, network: {hidden: [64, 64]}, params: {batch_size: 64}}
TD3, 400x300:
  peers: [sb3, sbx]
  spec: {algorithm: td3, env: Hopper-v5, network: {hidden: [400, 300]}, params: {batch_size: 100}}
Ape-X DDPG, 2 workers:
  peers: []
  spec: {algorithm: apex_ddpg, env: Pendulum-v1}
SAC, 128x128:
  peers: [sb3, sbx]
  spec: {algorithm: sac, env: MountainCarContinuous-v0, network: {hidden: [128, 128]}, params: {batch_size: 128}}
SAC, 512x512, batch 512:
  peers: [sb3, sbx]
  spec:
    algorithm: sac
    env: Hopper-v5
    network: {hidden: [512, 512]}
    params: {batch_size: 512, learning_starts: 600}
