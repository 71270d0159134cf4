import numpy as np
import pytest
import torch
import transformers

from paceline.lm import attention, paths
from paceline.lm.attention import Pack
from paceline.lm.model import LanguageModel
from paceline.lm.paths import PackedPath, PlainPath
from paceline.lm.sampling import sample
from paceline.spec import SpecError, parse_spec

PACKABLE = ["gpt2", "llama", "mistral", "qwen2"]
RNG = np.random.default_rng(0)
PROMPTS = [RNG.integers(1, 16, size) for size in (1, 9, 4)]
PACKS = [Pack(prompt, [RNG.integers(16, size=size) for size in (7, 1, 12)]) for prompt in PROMPTS]


def load(document, bf16=False):
    return LanguageModel(parse_spec(document), "cpu", bf16)


def one_by_one(folder, packs, temperature=1.0):
    """Return the untouched model, and log-probabilities from running each sequence through it alone."""
    model, parts = transformers.AutoModelForCausalLM.from_pretrained(folder).eval(), []
    for prompt, completions in packs:
        for completion in completions:
            logits = model(torch.tensor([[*prompt, *completion]])).logits[0, len(prompt) - 1 : -1]
            parts.append((logits / temperature).log_softmax(-1)[range(len(completion)), completion])
    return model, torch.cat(parts)


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize("architecture", [*PACKABLE, "gemma2", "bloom"])
def test_packed_and_plain_give_each_sequences_own_log_probs_and_gradients(
    grpo, architecture, checkpointing, monkeypatch
):
    monkeypatch.setattr(paths, "_LOGITS_AT_ONCE", 16 * 25)
    spec = grpo(architecture, {"temperature": 0.6, "gradient_checkpointing": checkpointing})
    model, (alone, expected) = load(spec), one_by_one(spec["model"], PACKS, 0.6)
    assert isinstance(model.path, PackedPath if architecture in PACKABLE else PlainPath)
    plain = transformers.AutoModelForCausalLM.from_pretrained(spec["model"]).eval()
    weights = torch.linspace(-1, 2, len(expected))
    wanted = torch.autograd.grad(expected @ weights, list(alone.parameters()))
    for found, parameters in (
        (model.log_probs(PACKS), model.parameters.values()),
        (PlainPath(plain).log_probs(PACKS, 0.6), plain.parameters()),
    ):
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(torch.autograd.grad(found @ weights, list(parameters)), wanted, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"temperature": 0.6}, {"top_p": 0.7}])
@pytest.mark.parametrize("architecture", [*PACKABLE, "gemma2", "bloom"])
def test_with_unchanged_weights_learning_sees_the_probabilities_that_decoding_did(grpo, architecture, settings):
    model = load(grpo(architecture, settings))
    ids, log_probs, lengths = model.generate(PROMPTS, RNG.random((3, 8, 14), np.float32))
    completions = [row[:length] for row, length in zip(ids, lengths, strict=True)]
    packs = [Pack(prompt, completions[8 * i : 8 * i + 8]) for i, prompt in enumerate(PROMPTS)]
    ratio = np.exp(model.log_probs(packs).detach().numpy() - log_probs[np.arange(14) < lengths[:, None]])
    np.testing.assert_allclose(ratio, 1, atol=1e-4)
    assert settings or len(set(lengths)) > 2


@pytest.mark.parametrize("architecture", ["gpt2", "bloom"])
def test_a_prompt_gives_the_same_alone_and_beside_a_longer_one(grpo, architecture):
    model, uniforms = load(grpo(architecture)), RNG.random((2, 4, 9), np.float32)
    alone, beside = model.generate(PROMPTS[:1], uniforms[:1]), model.generate(PROMPTS[:2], uniforms)
    np.testing.assert_array_equal(alone.ids, beside.ids[:4])
    np.testing.assert_allclose(alone.log_probs, beside.log_probs[:4], atol=1e-5)


def test_bf16_stays_near_fp32_and_keeps_fp32_weights_and_gradients(grpo):
    half, full = load(grpo(), bf16=True), load(grpo())
    found = half.log_probs(PACKS)
    assert 1e-5 < (found - full.log_probs(PACKS)).abs().max() < 0.2
    found.sum().backward()
    assert {(p.dtype, p.grad.dtype) for p in half.parameters.values()} == {(torch.float32, torch.float32)}
    assert half.generate(PROMPTS, RNG.random((3, 2, 5), np.float32)).lengths.min() >= 1


def test_every_end_token_of_the_model_counts(grpo, tiny_model):
    assert load(grpo(model=tiny_model("llama", eos_token_id=[3, 9]))).ends == {0, 3, 9}


class Scripted:
    """A decoder whose rows are certain of the tokens in a script."""

    def __init__(self, script):
        self.script, self.widths = torch.tensor(script), []
        self.logits = 100 * torch.nn.functional.one_hot(self.script[:, 0], 10)

    def advance(self, rows, tokens):
        self.script = self.script if rows is None else self.script[rows]
        assert tokens.tolist() == self.script[:, 0].tolist()
        self.script = self.script[:, 1:]
        self.widths.append(len(tokens))
        self.logits = 100 * torch.nn.functional.one_hot(self.script[:, 0], 10)


def test_the_end_token_counts_even_if_it_is_the_pad_token_and_finished_rows_leave():
    decoder = Scripted([[5, 6, 0, 0], [9, 1, 1, 1], [1, 2, 3, 4], [7, 9, 0, 0]])
    sampled = sample(decoder, np.full((4, 4), 0.5, np.float32), 1, 1, ends={0, 9})
    assert sampled.lengths.tolist() == [3, 1, 4, 2]
    assert sampled.ids.tolist() == [[5, 6, 0, 0], [9, 0, 0, 0], [1, 2, 3, 4], [7, 9, 0, 0]]
    assert decoder.widths == [3, 2, 1]


@pytest.mark.parametrize(("top_p", "shares"), [(1, [0.2, 0.5, 0, 0.3]), (0.7, [0, 0.625, 0, 0.375])])
def test_tokens_are_drawn_with_their_probabilities(top_p, shares):
    decoder = Scripted([[0]])
    decoder.logits = torch.tensor([0.2, 0.5, 0, 0.3]).log().expand(1000, -1)
    drawn = sample(decoder, np.linspace(0, 1, 1000, endpoint=False, dtype="f4")[:, None], 1, top_p, ends=()).ids
    assert np.bincount(drawn[:, 0]) / 1000 == pytest.approx(shares, abs=2e-3)


def test_long_prompts_with_many_short_completions_agree_too(grpo, monkeypatch):
    monkeypatch.setattr(attention, "_KEYS_AT_ONCE", 200)
    packs = [Pack(RNG.integers(16, size=size), list(RNG.integers(16, size=(20, 2)))) for size in (50, 2)]
    layout = attention.Packed(packs, torch.device("cpu"))
    assert max(block.keys.numel() for block in layout.blocks) <= 200
    model, (alone, expected) = load(grpo()), one_by_one(grpo()["model"], packs)
    found = torch.autograd.grad(model.log_probs(packs).sum(), list(model.parameters.values()))
    torch.testing.assert_close(
        found, torch.autograd.grad(expected.sum(), list(alone.parameters())), atol=1e-3, rtol=1e-3
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lora_reaches_the_head_and_refuses_a_layer_that_is_not_there(grpo):
    model = load(grpo(lora={"modules": ["lm_head"]}))
    model.log_probs(PACKS).sum().backward()
    assert any(parameter.grad.any() for parameter in model.parameters.values())
    with pytest.raises(SpecError, match=r"lora\.modules: .*Did you mean q_proj"):
        load(grpo(lora={"modules": ["qproj"]}))
