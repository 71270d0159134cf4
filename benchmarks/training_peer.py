"""Time one peer on one resolved spec, and print its env steps per second. This runs in the peers' environment.

Usage: training_peer.py sb3|sbx SECONDS < spec.json
With 0 seconds it trains through the spec's env steps instead.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

import torch
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator
from stable_baselines3.common.env_util import make_vec_env


def schedule(setting: float | dict):
    """A schedule must span the whole run."""
    if not isinstance(setting, dict):
        return setting
    return lambda left: setting["end"] + left * (setting["start"] - setting["end"])


def build(peer: str, spec: dict):
    if peer == "sbx":
        import flax.linen
        import sbx as library

        activation = getattr(flax.linen, spec["network"]["activation"])
    else:
        import stable_baselines3 as library

        activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[spec["network"]["activation"]]
    for file in spec["code"]:
        importlib.import_module(Path(file).stem)
    wrapping = {}
    for wrapper in spec["env"]["wrappers"]:
        wrapping = {"wrapper_class": load_env_creator(wrapper["id"]), "wrapper_kwargs": wrapper["kwargs"]}
    # All in one process, which is faster for these envs than a process for each.
    copies = spec["num_envs"] * max(spec["workers"]["rollout"], 1)
    env = make_vec_env(spec["env"]["id"], copies, spec["seed"], **wrapping)
    space, params = env.observation_space, spec["params"]
    policy = "MultiInput" if isinstance(space, spaces.Dict) else "Cnn" if len(space.shape) == 3 else "Mlp"
    network = {"net_arch": spec["network"]["hidden"], "activation_fn": activation}
    name = {"pg": "a2c", "simple_q": "dqn"}.get(spec["algorithm"], spec["algorithm"])
    algorithm = getattr(library, name.upper())
    if "rollout_length" in params:
        settings = {"n_steps": params["rollout_length"], "gae_lambda": params["gae_lambda"]}
    else:
        settings = {
            "buffer_size": spec["buffer"]["size"],
            "batch_size": params["batch_size"],
            "learning_starts": params["learning_starts"],
            "train_freq": params["train_every"] // env.num_envs,
            "gradient_steps": params["updates_per_train"],
        }
    if name == "ppo":
        settings |= {"n_epochs": params["epochs"], "batch_size": params["minibatch_size"]}
        settings["clip_range"] = schedule(params["clip_range"])
    if name == "dqn":
        epsilon = params["epsilon"]["end"] if isinstance(params["epsilon"], dict) else params["epsilon"]
        settings |= {"exploration_initial_eps": epsilon, "exploration_final_eps": epsilon}
        settings["target_update_interval"] = params["target_update_every"]
    if spec["network"]["memory"]:
        from sb3_contrib import RecurrentPPO as algorithm

        policy += "Lstm"
        network |= {
            "lstm_hidden_size": spec["network"]["memory_size"],
            "shared_lstm": True,
            "enable_critic_lstm": False,
        }
    settings |= {"learning_rate": schedule(params["learning_rate"]), "gamma": params["gamma"], "seed": spec["seed"]}
    return algorithm(f"{policy}Policy", env, policy_kwargs=network, **settings)


def main() -> None:
    peer, seconds, spec = sys.argv[1], float(sys.argv[2]), json.load(sys.stdin)
    model = build(peer, spec)
    if not seconds:
        torch.set_num_threads(1 if max(spec["network"]["hidden"]) <= 64 else os.cpu_count())  # Whichever is faster.
        model.learn(spec["stop"]["env_steps"])
        return

    def rate(steps: int) -> float:
        before, started = model.num_timesteps, time.perf_counter()
        model.learn(steps, reset_num_timesteps=False)
        return (model.num_timesteps - before) / (time.perf_counter() - started)

    def steady(threads: int) -> float:
        torch.set_num_threads(threads)
        return rate(int(rate(20) * seconds))

    rate(spec["params"].get("learning_starts", 0) + 40)  # Past the random steps, and any compiling.
    cores = os.cpu_count() or 1
    print(max(map(steady, {1, cores} if peer == "sb3" else {1})))  # JAX chooses its own threads.


if __name__ == "__main__":
    main()
