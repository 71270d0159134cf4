"""Seconds per GRPO step, and peak memory, of Paceline and TRL on equal work."""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from benchmarks.peer_envs import peer_python
from benchmarks.runs import spread
from paceline.lm.model import has_bf16

HERE = Path(__file__).parent
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS, GROUP = 2, 8
SHAPES = {"long-prompts": (96, 32), "long-completions": (16, 128)}
"""Tokens in a prompt and in a completion."""
# Paceline sets the like for itself, so TRL gets this help too.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**34), "MALLOC_MMAP_MAX_": "0"}


def write_task(folder: Path, prompt_tokens: int, new_tokens: int, steps: int, precision: str) -> Path:
    """Write a spec that both can run. Its model never ends a completion early, so that the work is the same."""
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)
    tokenizer.eos_token = "<empty_output>"  # A token that it all but never makes.
    model.config.eos_token_id = model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    rng, words = random.Random(0), [" the", " river", " and", " old", " stone", " house", " light", " over"]
    prompts = ["".join(rng.choices(words, k=prompt_tokens)) for _ in range(64)]
    assert {len(tokenizer(prompt)["input_ids"]) for prompt in prompts} == {prompt_tokens}
    (folder / "prompts.json").write_text(json.dumps([{"prompt": prompt} for prompt in prompts]))
    spec = {
        "algorithm": "grpo",
        "model": str(folder / "model"),
        "dataset": str(folder / "prompts.json"),
        "code": [str(HERE / "grpo_reward.py")],
        "rewards": ["grpo_reward:varied"],
        "device": "cpu",
        "precision": precision,
        "params": {"prompts_per_step": PROMPTS, "group_size": GROUP, "max_new_tokens": new_tokens},
        "checkpoint": {"every_seconds": 1e9},
        "stop": {"iterations": steps},
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    return folder / "spec.json"


def measure(command: list, tokens: int, environment: dict[str, str]) -> tuple[list[float], float]:
    """Return the seconds of each step after the first, and the peak GB, of a command that prints reports."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        assert process.stdout is not None
        reports = [json.loads(line) for line in process.stdout if line.startswith('{"seq"')]
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    for report in reports:
        metrics = report["metrics"]
        assert (metrics["completion/length_mean"], metrics["groups/zero_variance"]) == (tokens, 0), metrics
    return [b["seconds"] - a["seconds"] for a, b in itertools.pairwise(reports)], usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks grpo", description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="both by default")
    parser.add_argument("--steps", type=int, default=3, help="timed, after one of warm-up")
    options = parser.parse_args()
    logging.disable_progress_bar()
    precisions = ["fp32", "bf16"] if has_bf16("cpu") else ["fp32"]
    print("| Prompt, completion | Precision | TRL, s | Paceline, s | Ratio | Peak GB |\n|---|---|--:|--:|--:|--:|")
    for shape, precision in itertools.product(options.shape or SHAPES, precisions):
        prompt, new = SHAPES[shape]
        with tempfile.TemporaryDirectory() as folder:
            spec = write_task(Path(folder), prompt, new, options.steps + 1, precision)
            theirs, their_peak = measure([peer_python("lm"), HERE / "grpo_peer.py", spec], new, ALLOCATOR)
            command = [sys.executable, "-m", "paceline", "train", spec, "--json", "--out", f"{folder}/run"]
            ours, our_peak = measure(command, new, {})
        cells = [spread(theirs, ".1f"), spread(ours, ".1f"), f"**{median(theirs) / median(ours):.2f}x**"]
        print(f"| {prompt}, {new} | {precision} | {' | '.join(cells)} | {their_peak:.1f}, {our_peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
