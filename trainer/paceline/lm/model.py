"""A Hugging Face causal language model, set up to be post-trained."""

import copy
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from paceline.lm.attention import Pack
from paceline.lm.linear import packed_weights, speed_up
from paceline.lm.paths import choose_path
from paceline.lm.sampling import Sampled, sample
from paceline.spec import LanguageSpec, SpecError
from paceline.spec.fields import suggest


def has_bf16(device: str) -> bool:
    """Whether the hardware multiplies in bfloat16. Where it does not, torch emulates that many times more slowly."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(found for name, found in torch.cpu.get_capabilities().items() if "bf16" in name)


class LanguageModel:
    """Weights stay float32. The model is always in evaluation mode: dropout would make it disagree with itself."""

    def __init__(self, spec: LanguageSpec, device: str, bf16: bool, learns: bool = True) -> None:
        transformers.utils.logging.disable_progress_bar()
        self._params, self._device, self._bf16 = spec.params, device, bf16
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(spec.model, trust_remote_code=False)
        load = transformers.AutoModelForCausalLM.from_pretrained
        model: Any = load(spec.model, dtype=torch.float32, trust_remote_code=False).to(device).eval()
        self.path = choose_path(model)
        ends = [model.generation_config.eos_token_id, self._tokenizer.eos_token_id]
        self.ends = {int(token) for given in ends if given is not None for token in np.ravel(given)}

        self._saved, self._reference = model, None
        if spec.lora:
            import peft

            torch.manual_seed(spec.seed)  # All workers start from the same adapter.
            modules, paths = spec.lora.modules or "all-linear", [name for name, _ in model.named_modules()]
            for name in spec.lora.modules or ():
                if not any(f".{path}".endswith(f".{name}") for path in paths):
                    hint = suggest(name, sorted({path.rpartition(".")[2] for path in paths}))
                    raise SpecError.at("lora.modules", f"the model has no layer {name}. {hint}")
            settings = peft.LoraConfig(
                task_type="CAUSAL_LM",
                r=spec.lora.rank,
                lora_alpha=spec.lora.alpha,
                target_modules=modules,
            )
            self._saved = peft.get_peft_model(model, settings).eval()
        elif learns and spec.params.kl_coef:
            self._reference = type(self.path)(copy.deepcopy(model).requires_grad_(False))
        if device == "cpu":
            speed_up(model)
            if self._reference:
                speed_up(self._reference.model)
        self.parameters: dict[str, Tensor] = {name: p for name, p in model.named_parameters() if p.requires_grad}

        # Not by the model's own switch, which works only in training mode.
        for layer in model.modules() if spec.params.gradient_checkpointing else ():
            if isinstance(layer, GradientCheckpointingLayer):
                layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)

    def _precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self._device, torch.bfloat16, enabled=self._bf16)

    @torch.no_grad()
    def generate(self, prompts: Sequence[np.ndarray], uniforms: np.ndarray, greedy: bool = False) -> Sampled:
        """Return a row for each of `uniforms`, which are [prompts, completions of each, new tokens]."""
        _, copies, new_tokens = uniforms.shape
        temperature = 0 if greedy else self._params.temperature
        rows, precision = len(prompts) * copies, torch.bfloat16 if self._bf16 else torch.float32
        with (
            packed_weights(self._saved, rows, precision) as packed,
            self._precision(),
            # Inference mode is faster, but autocast would then convert the weights anew for every token.
            nullcontext() if self._bf16 and not packed else torch.inference_mode(),
        ):
            decoder = self.path.decoder(prompts, copies, new_tokens)
            return sample(decoder, uniforms.reshape(-1, new_tokens), temperature, self._params.top_p, self.ends)

    def log_probs(self, packs: Sequence[Pack]) -> Tensor:
        with self._precision():
            return self.path.log_probs(packs, self._params.temperature)

    @torch.no_grad()
    def reference_log_probs(self, packs: Sequence[Pack]) -> Tensor:
        """Return those of the model as it was loaded. With LoRA that is the same model, less its adapter."""
        with self._precision(), nullcontext() if self._reference else self._saved.disable_adapter():
            return (self._reference or self.path).log_probs(packs, self._params.temperature)

    def files(self) -> dict[str, bytes]:
        """Return a folder that `from_pretrained` loads, as bytes, because whoever wants it may share no disk."""
        with tempfile.TemporaryDirectory(prefix="paceline-model-") as folder:
            self._saved.save_pretrained(folder)
            self._tokenizer.save_pretrained(folder)
            paths = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != "README.md"]
            return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
