"""Time one peer on one resolved spec, and print its env steps per second. This runs in the peers' environment.

Usage: training_peer.py sb3|sbx THREADS SECONDS < spec.json
"""

import json
import sys
import time

import torch
from stable_baselines3.common.env_util import make_vec_env


def build(peer: str, spec: dict):
    if peer == "sbx":
        import flax.linen
        import sbx as library

        activation = getattr(flax.linen, spec["network"]["activation"])
    else:
        import stable_baselines3 as library

        activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[spec["network"]["activation"]]
    params, hidden = spec["params"], spec["network"]["hidden"]
    network = {"net_arch": hidden, "activation_fn": activation}
    if spec["algorithm"] == "ppo":
        settings = {"n_steps": params["rollout_length"], "n_epochs": params["epochs"]}
        settings["batch_size"] = params["minibatch_size"]
    else:
        settings = {
            "buffer_size": spec["buffer"]["size"],
            "batch_size": params["batch_size"],
            "learning_starts": params["learning_starts"],
            "train_freq": params["train_every"],
            "gradient_steps": params["updates_per_train"],
        }
    if spec["algorithm"] == "dqn":
        settings |= {"exploration_initial_eps": params["epsilon"], "exploration_final_eps": params["epsilon"]}
        settings["target_update_interval"] = params["target_update_every"]
    env = make_vec_env(spec["env"]["id"], spec["num_envs"], seed=0)
    algorithm = getattr(library, spec["algorithm"].upper())
    return algorithm("MlpPolicy", env, params["learning_rate"], policy_kwargs=network, seed=0, **settings)


def main() -> None:
    peer, threads, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    torch.set_num_threads(threads)
    spec = json.load(sys.stdin)
    model = build(peer, spec)

    def rate(steps: int) -> float:
        before, started = model.num_timesteps, time.perf_counter()
        model.learn(steps, reset_num_timesteps=False)
        return (model.num_timesteps - before) / (time.perf_counter() - started)

    rate(spec["params"].get("learning_starts", 2048) + 100)  # Past the random steps, and any compiling.
    print(rate(int(rate(100) * seconds)))


if __name__ == "__main__":
    main()
