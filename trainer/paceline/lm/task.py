"""A spec's prompts and rewards, checked against its model's tokenizer before any weights are loaded."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from paceline.lm.datasets import Example, read_examples
from paceline.lm.rewards import Rewards
from paceline.spec import LanguageSpec, SpecError


@dataclass(frozen=True)
class Prompts:
    examples: list[Example]
    tokens: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.examples)


@dataclass(frozen=True)
class Task:
    tokenizer: Any
    training: Prompts
    held_out: Prompts
    rewards: Rewards

    def digest(self) -> str:
        """Return a hash of the examples and of which ones are held out."""
        parts = [[example[1:] for example in prompts.examples] for prompts in (self.training, self.held_out)]
        return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def _load_description(model: str) -> tuple[Any, Any]:
    try:
        import transformers
    except ImportError:
        raise SpecError.at("algorithm", "grpo needs the lm extra: pip install '.[lm]' in the checkout.") from None
    try:
        config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise SpecError.at("model", f"cannot load {model} as a Hugging Face id or a folder. {cause}") from error
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or getattr(config, "is_encoder_decoder", False):
        raise SpecError.at("model", f"{model} is a {config.model_type} model, which is not a causal language model.")
    return config.get_text_config(), tokenizer


def _tokenize(examples: list[Example], tokenizer: Any, room: float, reason: str) -> Prompts:
    tokens = []
    for example in examples:
        try:
            if isinstance(example.prompt, str):
                ids = tokenizer(example.prompt, verbose=False)["input_ids"]
            else:
                ids = tokenizer.apply_chat_template(example.prompt, add_generation_prompt=True, return_dict=False)
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise SpecError.at("dataset", f"{example.place}: the model's tokenizer refuses it. {cause}") from error
        if not 0 < len(ids) <= room:
            problem = f"is too long: it has {len(ids)} tokens, and {reason}" if ids else "has no tokens"
            raise SpecError.at("dataset", f"{example.place}: the prompt {problem}.")
        tokens.append(np.array(ids, np.int32))
    return Prompts(examples, tokens)


def _split(spec: LanguageSpec, examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Return the examples to train on and to evaluate on. No prompt is among both."""
    dataset, most = spec.dataset, spec.evaluation.prompts
    if not spec.evaluation.every_steps:
        return examples, []
    if dataset.held_out:
        held_out = read_examples(dataset.held_out, dataset.prompt_column, "dataset.held_out")[:most]
    else:  # The same ones whatever the seed, so that runs can be compared.
        order = np.random.default_rng(0).permutation(len(examples))
        held_out = [examples[row] for row in order[: min(most, max(len(examples) // 5, 1))]]
    seen = {json.dumps(example.prompt, default=str) for example in held_out}
    training = [example for example in examples if json.dumps(example.prompt, default=str) not in seen]
    if not training:
        raise SpecError.at("dataset", "has no prompts left to train on, once the held-out ones are set aside.")
    return training, held_out


def load_task(spec: LanguageSpec) -> Task:
    """Raise SpecError for the first row, reward or model that will not do. The spec's `code` must be imported."""
    training, held_out = _split(spec, read_examples(spec.dataset.path, spec.dataset.prompt_column, "dataset"))
    rewards = Rewards(spec.rewards, training + held_out)
    config, tokenizer = _load_description(spec.model)
    context, new = getattr(config, "max_position_embeddings", None) or np.inf, spec.params.max_new_tokens
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # Past this length it rescales every row of a batch, short ones too.
        context = rope.get("original_max_position_embeddings", context)
    if new >= context:
        raise SpecError.at("params.max_new_tokens", f"is {new}, and the model's whole context is {context} tokens.")
    reason = f"the model's {context}, less params.max_new_tokens, leave {context - new}"
    prompts = (_tokenize(examples, tokenizer, context - new, reason) for examples in (training, held_out))
    return Task(tokenizer, next(prompts), next(prompts), rewards)
