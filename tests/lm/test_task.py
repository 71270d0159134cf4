import asyncio
import json

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from paceline.lm.builtin_rewards import exact_match, length, numeric_answer, regex
from paceline.lm.datasets import Example, read_examples
from paceline.lm.rewards import Completion, Rewards
from paceline.plan import plan_run
from paceline.spec import SpecError, load_spec, parse_spec
from paceline.spec.language import Reward

ROWS = [{"prompt": 'café, "one"\ntwo', "answer": "007"}, {"prompt": "b", "answer": "2"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CSV = 'prompt,answer\n"café, ""one""\ntwo",007\nb,2\n'
CHAT = [{"role": "user", "content": "a"}]


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_examples(tmp_path / name, "prompt", "dataset")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.JSONL", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", LINES),
        ("a.csv", CSV),
        ("a.csv", "\ufeff" + CSV.replace("\n", "\r\n") + ",\r\n"),
        ("a.csv", '\n Prompt ;answer;\n"café, ""one""\ntwo";007;\n\nb;2;\n'),
        ("a.csv", 'prompt, answer\n"café, ""one""\ntwo", 007\nb, 2\n'),
        ("a.jsonl", json.dumps(ROWS)),
    ],
    ids=range(9),
)
def test_a_file_as_people_save_it_gives_the_same_rows(tmp_path, name, content):
    assert [{"prompt": one.prompt} | one.columns for one in read(tmp_path, name, content)] == ROWS


def test_a_role_may_be_in_any_case(tmp_path):
    assert read(tmp_path, "a.jsonl", '{"prompt": [{"role": "User", "content": "a"}]}')[0].prompt == CHAT


def test_verls_parquet_and_chat_in_a_csv_cell(tmp_path):
    row = {"data_source": "s", "prompt": CHAT, "reward_model": {"ground_truth": "7"}}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "a.parquet")
    (example,) = read_examples(tmp_path / "a.parquet", "prompt", "dataset")
    assert (example.prompt, numeric_answer()(example, "so 7.", 3)) == (CHAT, 1)
    assert read(tmp_path, "a.csv", 'prompt\n"' + json.dumps(CHAT).replace('"', '""') + '"')[0].prompt == CHAT


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "", "a.jsonl has no rows"),
        ("a.jsonl", LINES + '{"promt": "x"}', "line 3 has no column prompt.*Did you mean promt"),
        ("a.jsonl", LINES + "\n{oops", "line 4 is not JSON"),
        ("a.json", '[{"prompt": "a"}, {"prompt": 3}]', "row 2 needs a prompt"),
        ("a.csv", "prompt,answer\na, b,2", "line 2 has 3 cells"),
        ("a.csv", "prompt\n\"[{'role': 'user', 'content': 'a'}]\"", "line 2 looks like chat messages"),
        ("a.csv", CSV.encode("cp1252"), "not UTF-8"),
        ("a.parquet", "junk", "a.parquet: "),
        ("a.xlsx", "", "should end in one of"),
        ("a.jsonl", LINES + '{"prompt": "x", "prompt": "y"}', "line 3 has the key prompt twice"),
        ("a.json", '[\n{"prompt": "a"},\n\n{"n": 1,\n"n": 2}]', "begins on line 4 has the key n twice"),
        ("a.csv", "\nprompt,prompt\na,b", "line 2, the header, has prompt twice"),
    ],
    ids=range(12),
)
def test_a_bad_file_names_its_row(tmp_path, name, content, message):
    with pytest.raises(SpecError, match=f"dataset: .*{message}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("scorer", "answer", "text", "score"),
    [
        (exact_match(), "Paris", " Paris\n", 1),
        (exact_match(), "Paris", "paris", 0),
        (exact_match(ignore_case=True), "Paris", "paris", 1),
        (numeric_answer(), "Six 200s. #### 1,200", "3 bags, so $1,200.00.", 1),
        (numeric_answer(), -3, "it is -3", 1),
        (numeric_answer(), 3, "pages 1-3", 1),
        (numeric_answer(), 3, "3, or rather 4", 0),
        (numeric_answer(), 0, "no idea", 0),
        (numeric_answer(), 10**20 + 1, str(10**20), 0),
        (regex("<a>.+</a>"), None, "x <a>\n1</a>", 1),
        (length(8), None, "", -0.25),
    ],
)
def test_built_in_rewards(scorer, answer, text, score):
    assert scorer(Example("", "p", {"answer": answer}), text, 10) == score


def as_in_trl(prompts, completions, completion_ids, level, **others):
    assert (prompts[0], completions[0], completion_ids[0]) == (CHAT, [{"role": "assistant", "content": "x"}], [4, 0])
    return [None, level[1], None]


def as_in_verl(data_source, solution_str, ground_truth, extra_info=None, bonus=0):
    return None if solution_str == "z" else {"score": bonus + (solution_str == ground_truth), "source": data_source}


def too_few(completions):
    return [1]


def needs_more(completions, difficulty):
    return []


def unheard_of(text):
    return 0


def test_rewards_in_both_signatures_are_weighted_and_none_is_left_out():
    example = Example("", CHAT, {"level": 5, "data_source": "s", "reward_model": {"ground_truth": "x"}})
    rewards = [Reward(id=f"{__name__}:as_in_trl", weight=0.1), Reward(id=f"{__name__}:as_in_verl", kwargs={"bonus": 2})]
    totals, parts = Rewards(rewards, [example])([Completion(example, text, [4, 0]) for text in "xyz"])
    np.testing.assert_allclose(totals, [3, 0.5 + 2, np.nan])
    np.testing.assert_allclose(parts["as_in_trl"], [np.nan, 5, np.nan])
    with pytest.raises(ValueError, match="too_few should return 2 scores"):
        Rewards([Reward(id=f"{__name__}:too_few")], [example])([Completion(example, "", [])] * 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rewards": ["exact_mach"]}, "rewards.0: unknown reward exact_mach. Did you mean exact_match"),
        ({"rewards": ["numeric_answer"]}, "rewards.0: prompts.jsonl, line 1: its answer 'a' is not a number"),
        (
            {"rewards": [{"id": "exact_match", "kwargs": {"column": "gold"}}]},
            "line 1: it has no answer in a column gold",
        ),
        ({"rewards": ["length", "regex"]}, "rewards.1: .*pattern"),
        ({"rewards": [f"{__name__}:unheard_of"]}, r"rewards.0: .*unheard_of\(text\) should take completions"),
        ({"rewards": [f"{__name__}:needs_more"]}, "rewards.0: .*missing a required argument: 'difficulty'"),
        ({"rewards": [f"{__name__}:as_in_verl"]}, "rewards.0: .*'ground_truth'. prompts.jsonl, line 1"),
        ({"rewards": ["nowhere:f"]}, "rewards.0: No module named 'nowhere'"),
        (
            {"params": {"max_new_tokens": 56}},
            "prompts.jsonl, line 3: the prompt is too long: it has 9 tokens.* leave 8",
        ),
        ({"model": "/no/such/folder"}, "model: cannot load /no/such/folder"),
        ({"env": "CartPole-v1"}, "env: unknown key for grpo"),
    ],
)
def test_what_will_not_do_is_reported_before_training(grpo, settings, message):
    with pytest.raises(SpecError, match=message):
        plan_run(parse_spec(grpo(**settings)))


def test_a_models_own_code_is_never_run(grpo, tmp_path):
    config = {"model_type": "novel", "auto_map": {"AutoConfig": "novel.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "novel.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(SpecError, match=r"model: .*custom code"):
        plan_run(parse_spec(grpo(model=str(tmp_path))))
    assert not (tmp_path / "ran").exists()


def test_held_out_prompts_are_never_trained_on_and_chat_goes_through_the_template(grpo, tmp_path):
    rows = [{"prompt": [{"role": "user", "content": letter}]} for letter in "abcde" * 2]
    (tmp_path / "chat.json").write_text(json.dumps(rows))
    task = plan_run(parse_spec(grpo(dataset=tmp_path / "chat.json", evaluation={"every_steps": 1, "prompts": 1}))).task
    training, (held_out,) = (
        {task.tokenizer.decode(ids) for ids in part.tokens} for part in (task.training, task.held_out)
    )
    assert training == {"a 0", "b 0", "c 0", "d 0", "e 0"} - {held_out}


TURNS = asyncio.Semaphore(1)


async def judge(solution_str):
    async with TURNS:
        await asyncio.sleep(0.001)
    return len(solution_str)


def by_step(completions, trainer_state, log_metric):
    log_metric("seen", len(completions))
    return [trainer_state.global_step] * len(completions)


def test_async_rewards_share_one_loop_and_trls_extras_are_there():
    example = Example("", "p", {})
    rewards = Rewards([Reward(id=f"{__name__}:{name}") for name in ("judge", "by_step")], [example])
    for step in (10, 20):
        assert rewards([Completion(example, text, []) for text in ("a", "bb")], step)[0].tolist() == [
            step + 1,
            step + 2,
        ]


def test_content_in_text_parts_is_joined(tmp_path):
    message = {"role": "user", "content": [{"type": "text", "text": "a"}]}
    assert read(tmp_path, "a.json", json.dumps([{"prompt": [message]}]))[0].prompt == CHAT


def test_a_resolved_spec_still_follows_its_variant_and_always_limits_use(grpo):
    resolved = parse_spec(grpo(params={"clip_low": 0.1}, buffer={"middleware": []})).document()
    spec = load_spec(resolved, {"params.variant": "dapo"})
    assert (spec.params.average, spec.params.clip_low, spec.buffer.uses("use_time_check")) == ("token", 0.1, True)


def by_parameters(completions, answer, Level):
    return [10 * a + level for a, level in zip(answer, Level, strict=True)]


def by_keywords(completions, **columns):
    return columns["answer"]


def by_truth(data_source, solution_str, ground_truth, extra_info):
    return len(data_source) * ground_truth + extra_info["bonus"]


def test_users_rewards_find_columns_in_any_letter_case():
    verl = {"Data_Source": "ab", "Reward_Model": {"Ground_Truth": 4}, "EXTRA_INFO": {"bonus": 1}}
    rows = [{"Answer": 1, "level": 2}, {"ANSWER": 3, "LEVEL": 4}]
    examples = [Example("", "p", verl | row) for row in rows]
    own = [Reward(id=f"{__name__}:{name}") for name in ("by_parameters", "by_keywords", "by_truth")]
    _, scores = Rewards([*own, Reward(id="numeric_answer")], examples)([Completion(x, "3", []) for x in examples])
    assert [part.tolist() for part in scores.values()] == [[12, 34], [1, 3], [9, 9], [0, 1]]
