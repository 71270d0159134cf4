"""Time RLlib on one resolved spec, and print its env steps per second. This runs in RLlib's environment.

Usage: rllib_peer.py rllib SECONDS < spec.json
"""

import json
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "trainer"))

from paceline.dispatch.cluster import ensure_ray


def configure(spec: dict):
    from ray.rllib.algorithms import appo, dqn, impala, ppo

    params, workers, name = spec["params"], spec["workers"]["rollout"], spec["algorithm"]
    config = {"appo": appo.APPOConfig, "dqn": dqn.DQNConfig, "impala": impala.IMPALAConfig, "ppo": ppo.PPOConfig}[
        name
    ]()
    length = params.get("rollout_length") or params["train_every"]
    rollout = length * spec["num_envs"] * max(workers, 1)
    network = {"fcnet_hiddens": spec["network"]["hidden"], "fcnet_activation": spec["network"]["activation"]}
    if name == "dqn":
        network["head_fcnet_hiddens"] = []
        settings = {
            "train_batch_size_per_learner": params["batch_size"],
            "num_steps_sampled_before_learning_starts": params["learning_starts"],
            "n_step": params["n_step"],
        }
    else:
        network["vf_share_layers"] = False
        settings = {"train_batch_size_per_learner": rollout}
    if name == "ppo":
        settings |= {"minibatch_size": params["minibatch_size"], "num_epochs": params["epochs"]}
    if name == "appo":  # Each trajectory is learnt from twice.
        settings["circular_buffer_iterations_per_batch"] = 2
    return (
        config.environment(spec["env"]["id"])
        .env_runners(num_env_runners=workers, num_envs_per_env_runner=spec["num_envs"], rollout_fragment_length=length)
        .rl_module(model_config=network)
        .training(**settings)
        .reporting(min_time_s_per_iteration=0.5)
    )


def main() -> None:
    seconds, spec = float(sys.argv[2]), json.load(sys.stdin)
    ensure_ray()
    algorithm = configure(spec).build_algo()

    def steps() -> int:
        algorithm.train()
        return algorithm.metrics.peek(("env_runners", "num_env_steps_sampled_lifetime"), default=0)

    while not steps():
        pass
    before, started = steps(), time.perf_counter()
    after = steps()
    while time.perf_counter() - started < seconds:
        after = steps()
    print((after - before) / (time.perf_counter() - started), flush=True)
    algorithm.stop()


if __name__ == "__main__":
    main()
