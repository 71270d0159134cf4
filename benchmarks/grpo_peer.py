"""Run a GRPO spec with TRL, and print a report after each step. This runs in the peer's environment."""

import json
import sys
import time
from pathlib import Path

from datasets import Dataset
from grpo_reward import varied
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer


class Reports(TrainerCallback):
    def on_log(self, args, state, control, logs, **_):
        if "reward" in logs:
            metrics = {"completion/length_mean": logs["completions/mean_length"]}
            metrics["groups/zero_variance"] = logs["frac_reward_zero_std"]
            print("\n" + json.dumps({"seq": state.global_step, "seconds": time.perf_counter(), "metrics": metrics}))


path = Path(sys.argv[1])
spec = json.loads(path.read_text())
params = spec["params"]
config = GRPOConfig(
    output_dir=str(path.parent / "peer"),
    use_cpu=True,
    bf16=spec["precision"] == "bf16",
    model_init_kwargs={"dtype": "float32"},
    activation_checkpointing=False,  # On by default, and slower. Paceline runs without it too.
    per_device_train_batch_size=params["prompts_per_step"] * params["group_size"],
    num_generations=params["group_size"],
    max_completion_length=params["max_new_tokens"],
    beta=0,
    max_steps=spec["stop"]["iterations"],
    logging_steps=1,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
)
dataset = Dataset.from_list(json.loads(Path(spec["dataset"]).read_text()))
GRPOTrainer(spec["model"], reward_funcs=varied, args=config, train_dataset=dataset, callbacks=[Reports()]).train()
