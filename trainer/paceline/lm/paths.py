"""Two ways to run a causal language model, with the same results: packed, and plain for any architecture."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from paceline.lm import attention
from paceline.lm.attention import Growing, Pack, Packed

_LOGITS_AT_ONCE = 2**25
_AGREEMENT = 1e-3


class Decoder(Protocol):
    """Rows that grow by a token at a time. `logits` are the next token's, as [rows, vocabulary]."""

    logits: Tensor

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        """Go on with these of the rows, or all of them, each given its token."""


def _picked(logits: Tensor, targets: Tensor, temperature: float) -> Tensor:
    scaled = logits.float() if temperature == 1 else logits.float() / temperature
    return -torch.nn.functional.cross_entropy(scaled, targets, reduction="none")


def _targets(packs: Sequence[Pack], device: torch.device) -> Tensor:
    ids = np.concatenate([completion for pack in packs for completion in pack.completions])
    return torch.as_tensor(ids, dtype=torch.long, device=device)


class PlainPath:
    """A padded row for each completion, through the model's own attention and head."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._takes = inspect.signature(model.forward).parameters.keys()

    def call(self, ids: Tensor, mask: Tensor, last: int, **more: Any) -> tuple[Tensor, Any]:
        """Return the logits of the `last` positions, and the cache."""
        optional = {"position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :], "logits_to_keep": last}
        output = self.model(ids, attention_mask=mask, **{k: v for k, v in optional.items() if k in self._takes}, **more)
        return output.logits[:, -last:], output.get("cache")

    def padded(self, rows: Sequence[np.ndarray], side: str) -> Iterator[Tensor]:
        """Yield the ids, and then the mask."""
        ids = [torch.tensor(row, dtype=torch.long, device=self.model.device) for row in rows]
        for parts in (ids, [torch.ones_like(row) for row in ids]):
            yield torch.nn.utils.rnn.pad_sequence(parts, batch_first=True, padding_side=side)

    def log_probs(self, packs: Sequence[Pack], temperature: float) -> Tensor:
        """Return the log-probability of every completion token, end to end."""
        pairs = [(pack.prompt, completion) for pack in packs for completion in pack.completions]
        ids, mask = self.padded([np.concatenate([prompt, completion[:-1]]) for prompt, completion in pairs], "right")
        first = min(len(prompt) for prompt, _ in pairs) - 1
        logits, _ = self.call(ids, mask, ids.shape[1] - first, use_cache=False)
        spans = [row[len(p) - 1 - first :][: len(c)] for row, (p, c) in zip(logits.unbind(), pairs, strict=True)]
        return _picked(torch.cat(spans), _targets(packs, ids.device), temperature)

    def decoder(self, prompts: Sequence[np.ndarray], copies: int, new_tokens: int) -> Decoder:
        return _PlainDecoder(self, prompts, copies)


class _PlainDecoder:
    def __init__(self, path: PlainPath, prompts: Sequence[np.ndarray], copies: int) -> None:
        self._path = path
        self._ids, self._mask = path.padded(prompts, "left")
        logits, self._cache = path.call(self._ids, self._mask, 1, use_cache=True)
        rows = torch.arange(len(prompts), device=logits.device).repeat_interleave(copies)
        self._keep(rows)
        self.logits = logits[rows, 0]

    def _keep(self, rows: Tensor) -> None:
        self._ids, self._mask = self._ids[rows], self._mask[rows]
        if self._cache is not None:
            self._cache.reorder_cache(rows)

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        if rows is not None:
            self._keep(rows)
        self._ids, self._mask = (
            torch.cat([self._ids, tokens[:, None]], 1),
            torch.nn.functional.pad(self._mask, (0, 1), value=1),
        )
        if self._cache is None:
            self.logits = self._path.call(self._ids, self._mask, 1, use_cache=False)[0][:, 0]
        else:
            self.logits = self._path.call(tokens[:, None], self._mask, 1, use_cache=True, cache=self._cache)[0][:, 0]


class PackedPath:
    """Each prompt once, no padding, and logits only where a token is predicted."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def head(self) -> Any:
        return self.model.get_output_embeddings()  # Each time, because LoRA may wrap it.

    def hidden(self, layout: Packed | Growing) -> Tensor:
        output = self.model.base_model(layout.ids, position_ids=layout.positions, use_cache=False, layout=layout)
        return output.last_hidden_state[0].index_select(0, layout.sources)

    def log_probs(self, packs: Sequence[Pack], temperature: float) -> Tensor:
        """Return the log-probability of every completion token, end to end."""

        def through_head(hidden: Tensor, targets: Tensor) -> Tensor:
            return _picked(self.head(hidden), targets, temperature)

        hidden, targets = self.hidden(Packed(packs, self.model.device)), _targets(packs, self.model.device)
        size = max(_LOGITS_AT_ONCE // self.model.config.get_text_config().vocab_size, 1)
        *earlier, last = zip(hidden.split(size), targets.split(size), strict=True)
        # The backward pass starts with the last chunk, and works the others' logits out again one at a time.
        return torch.cat([*(checkpoint(through_head, *c, use_reentrant=False) for c in earlier), through_head(*last)])

    def decoder(self, prompts: Sequence[np.ndarray], copies: int, new_tokens: int) -> Decoder:
        return _PackedDecoder(self, Growing(prompts, copies, new_tokens, self.model.device), copies)


class _PackedDecoder:
    def __init__(self, path: PackedPath, layout: Growing, copies: int) -> None:
        self._path, self._layout = path, layout
        self.logits = path.head(path.hidden(layout)).repeat_interleave(copies, 0)

    def advance(self, rows: Tensor | None, tokens: Tensor) -> None:
        if rows is not None:
            self._layout.keep(rows)
        self._layout.feed(tokens)
        self.logits = self._path.head(self._path.hidden(self._layout))


@torch.no_grad()
def choose_path(model: Any) -> PackedPath | PlainPath:
    """Return the packed path if this model gives the plain one's result on it, and leave the model set up for it."""
    plain, config = PlainPath(model), model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    if kinds - {"full_attention", "sliding_attention"} or getattr(config, "final_logit_softcapping", None):
        return plain
    sliding = "sliding_attention" in kinds if kinds else bool(getattr(config, "sliding_window", None))
    ids = np.random.default_rng(0).integers(config.vocab_size, size=16)
    packs = [Pack(ids[:3], [ids[3:6], ids[6:7]]), Pack(ids[7:12], [ids[12:]])]
    expected, original = plain.log_probs(packs, 1), model.config._attn_implementation
    try:
        model.set_attn_implementation(attention.NAME)
        packed, layout = PackedPath(model), Packed(packs, model.device)
        packed.hidden(layout)
        # A short trial cannot show a window that the model keeps to itself, or a layer that mixes tokens otherwise.
        complete = len(layout.windows) == config.num_hidden_layers and any(layout.windows.values()) == sliding
        if complete and torch.allclose(packed.log_probs(packs, 1), expected, rtol=0, atol=_AGREEMENT):
            return packed
    except Exception:  # However it fails, the plain path works.
        pass
    model.set_attn_implementation(original)
    return plain
