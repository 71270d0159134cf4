"""Tiny models of several architectures, built from configs, with a tokenizer of single letters."""

import json

import pytest

LETTERS = "abcdefghij 0123"
SIZES = {"vocab_size": len(LETTERS) + 1, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 32}
SIZES |= {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0, "initializer_range": 0.2}
ROTARY = {"intermediate_size": 48, "num_key_value_heads": 2, "max_position_embeddings": 64, "attention_dropout": 0.1}
CONFIGS = {
    "gpt2": {"n_positions": 64},  # Its dropout is 0.1.
    "llama": ROTARY,
    "mistral": ROTARY | {"sliding_window": 4},
    "qwen2": ROTARY | {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1},
    "gemma2": ROTARY | {"head_dim": 8, "sliding_window": 4},
    "bloom": {},
}


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    # Imported here, so that tests without a model do not wait for them.
    import tokenizers
    import torch
    import transformers

    root = tmp_path_factory.mktemp("models")

    def folder_of(architecture, **changes):
        folder = root / f"{architecture}{len(changes)}"
        if not folder.exists():
            torch.manual_seed(0)
            config = transformers.AutoConfig.for_model(architecture, **SIZES | CONFIGS[architecture] | changes)
            transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
            vocabulary = {token: i for i, token in enumerate(["<end>", *LETTERS])}
            letters = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
            letters.decoder = tokenizers.decoders.Fuse()
            template = "{% for m in messages %}{{ m.content }} {% endfor %}{% if add_generation_prompt %}0{% endif %}"
            tokenizer = transformers.PreTrainedTokenizerFast(
                tokenizer_object=letters, eos_token="<end>", pad_token="<end>"
            )
            tokenizer.chat_template = template
            tokenizer.save_pretrained(folder)
        return str(folder)

    return folder_of


@pytest.fixture
def grpo(tiny_model, tmp_path):
    """Give a function that makes a spec, whose reward is 1 for a completion with an a in it."""
    prompts = ["b", "cd e", "fgh ij 12", "3 2", "jjjj", "i 0"]
    (tmp_path / "prompts.jsonl").write_text("\n".join(json.dumps({"prompt": p, "answer": "a"}) for p in prompts))

    def spec(architecture="llama", params=(), **more):
        return {
            "algorithm": "grpo",
            "model": tiny_model(architecture),
            "dataset": str(tmp_path / "prompts.jsonl"),
            "rewards": [{"id": "regex", "kwargs": {"pattern": "a"}}],
            "params": {"prompts_per_step": 3, "group_size": 6, "max_new_tokens": 7, "learning_rate": 3e-3}
            | dict(params),
            "stop": {"iterations": 2},
            "threads": 1,
        } | more

    return spec
