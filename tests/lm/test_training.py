import json
from fnmatch import fnmatch

import pytest
import torch
import transformers
from safetensors.torch import load_file

import paceline
from paceline.spec.events import Report, Samples
from paceline.spec.language import VARIANTS
from paceline.spec.metrics import METRICS


def train(spec, out, **options):
    events = []
    result = paceline.train(spec, out, on_event=events.append, **options)
    assert result.status == "succeeded", result.reason
    return result, [event for event in events if isinstance(event, Report)], events


def assert_same_training(first, second):
    for one, other in zip(first[1], second[1], strict=True):
        learnt = [name for name in one.metrics if name.startswith(("loss/", "reward/", "policy/", "optimizer/"))]
        assert {k: other.metrics[k] for k in learnt} == pytest.approx({k: one.metrics[k] for k in learnt}, abs=1e-4)
    weights = [load_file(run[0].folder / "model.safetensors") for run in (first, second)]
    # Not the biases: a key's has no true gradient, and Adam blows its rounding noise up to whole steps.
    matrices = [name for name, weight in weights[0].items() if weight.ndim == 2]
    assert max((weights[0][name] - weights[1][name]).abs().mean() for name in matrices) < 1e-5


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_raises_the_reward(grpo, variant, tmp_path):
    _, reports, _ = train(grpo(params={"variant": variant}, stop={"iterations": 15}), tmp_path / "run")
    rewards = [report.metrics["reward/mean"] for report in reports]
    assert sum(rewards[:2]) / 2 < 0.6 < 0.85 < sum(rewards[-3:]) / 3
    assert [report.iteration for report in reports] == list(range(1, 16))


@pytest.mark.parametrize("lora", [None, {"rank": 2}])
def test_dropout_leaves_the_first_step_with_no_kl_and_a_ratio_of_one(grpo, lora, tmp_path):
    _, (first, second), _ = train(grpo("gpt2", {"kl_coef": 0.1, "temperature": 0.6}, lora=lora), tmp_path / "run")
    assert (first.metrics["policy/kl"], first.metrics["policy/ratio_mean"]) == (pytest.approx(0, abs=1e-7), 1)
    assert second.metrics["policy/kl"] > 1e-5


@pytest.mark.parametrize("lora", [None, {}])
def test_the_result_loads_with_from_pretrained_and_gives_the_held_out_completion(grpo, lora, tmp_path):
    spec = grpo(params={"learning_rate": 0.02}, lora=lora, evaluation={"every_steps": 2})
    result, reports, events = train(spec, tmp_path / "run")
    assert ["eval/reward_mean" in report.metrics for report in reports] == [True, False, True]
    assert all(any(fnmatch(name, pattern) for pattern in METRICS) for name in result.metrics)
    before, after = (g for e in events if isinstance(e, Samples) for g in e.groups if g.held_out)
    model = transformers.AutoModelForCausalLM.from_pretrained(result.folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(result.folder / "model")
    ids = tokenizer(after.prompt, return_tensors="pt")["input_ids"]
    generated = model.generate(ids, max_new_tokens=7, do_sample=False)[0, ids.shape[1] :]
    assert [tokenizer.decode(generated, skip_special_tokens=True)] == after.completions != before.completions
    assert len((result.folder / "samples.jsonl").read_text().splitlines()) == 3
    assert any((result.folder / "best/model").glob("*.safetensors"))


REUSED = {"middleware": [{"use_time_check": {"max_use": 2}}]}


def test_groups_are_used_as_often_as_the_buffer_allows(grpo, tmp_path):
    result, _, _ = train(grpo(buffer=REUSED), tmp_path / "run")
    assert (result.updates, result.metrics["buffer/size"], result.metrics["buffer/samples_per_insert"]) == (4, 0, 2)
    assert result.metrics["policy/ratio_mean"] != 1


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(grpo, tmp_path):
    settings = {"params": {"kl_coef": 0.1}, "buffer": {"middleware": [{"staleness_check": {"max_staleness": 2}}]}}
    whole, _, _ = train(grpo(stop={"iterations": 5}, **settings), tmp_path / "whole")
    train(grpo(**settings), tmp_path / "parts")
    resumed, _, _ = train(grpo(stop={"iterations": 5}, **settings), tmp_path / "parts", resume=True)
    assert resumed.weights_sha256 == whole.weights_sha256


def test_a_resume_on_other_rows_is_refused(grpo, tmp_path):
    train(grpo(), tmp_path / "run")
    result = paceline.train(grpo(evaluation={"every_steps": 1}), tmp_path / "run", resume=True)
    assert result.reason.startswith("dataset: its rows, or which are held out, changed")


def silent(completions):
    return [None] * len(completions)


def test_rewards_that_never_give_a_score_fail_the_run(grpo, tmp_path):
    result = paceline.train(grpo(rewards=[f"{__name__}:silent"], stop={"iterations": 9}), tmp_path / "run")
    assert (result.reason, len(result.notices)) == ("rewards: gave no completion a score in 3 steps.", 1)


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_a_token_budget_changes_nothing_that_is_learnt(grpo, architecture, tmp_path):
    whole = train(grpo(architecture, buffer=REUSED), tmp_path / "whole")
    assert_same_training(whole, train(grpo(architecture, {"micro_batch_tokens": 12}, buffer=REUSED), tmp_path / "cut"))


@pytest.mark.parametrize(
    "settings",
    [
        {"workers": {"learners": 2}},
        pytest.param({"workers": {"learners": 2}, "dispatch": "padded"}, marks=pytest.mark.slow),
        pytest.param({"workers": {"rollout": 2}}, marks=pytest.mark.slow),
    ],
)
def test_several_workers_equal_one(grpo, settings, tmp_path):
    params = {"variant": "dapo", "kl_coef": 0.05}
    one = train(grpo(params=params), tmp_path / "one")
    assert_same_training(one, train(grpo(params=params, **settings), tmp_path / "several"))


def test_groups_with_no_signal_are_not_run_again_and_move_nothing(grpo, tmp_path):
    spec = grpo(rewards=[{"id": "regex", "kwargs": {"pattern": ""}, "weight": 0.7}])
    result, _, _ = train(spec, tmp_path / "run")
    assert (result.metrics["groups/zero_variance"], result.metrics["optimizer/grad_norm"]) == (1, 0)
    assert result.metrics["dispatch/learner_0/rows"] == 3  # The prompts alone.
    torch.testing.assert_close(*(load_file(f"{folder}/model.safetensors") for folder in (result.folder, spec["model"])))


def test_a_reward_that_raises_fails_the_run_with_its_traceback(grpo, tmp_path):
    (tmp_path / "my_rewards.py").write_text("def judge(completions, **_):\n    return 1 / 0\n")
    result = paceline.train(grpo(code=[tmp_path / "my_rewards.py"], rewards=["my_rewards:judge"]), tmp_path / "run")
    assert (result.status, result.updates) == ("failed", 0)
    assert 'my_rewards.py", line 2' in json.loads((tmp_path / "run/result.json").read_text())["reason"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_gpu_raises_the_reward(grpo, precision, tmp_path):
    result, _, _ = train(grpo(device="cuda", precision=precision, stop={"iterations": 15}), tmp_path / "run")
    assert result.metrics["reward/mean"] > 0.8
