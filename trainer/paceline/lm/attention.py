"""Attention for tokens packed into one row, so that a prompt is run once however many completions follow it.

The model's other layers see one long sequence. A *layout*, which reaches this attention as a keyword argument of the
model's call, knows which tokens belong together.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers import AttentionInterface

NAME = "paceline_packed"
_NEVER = 2**30
"""The position of a key that only fills up a row."""
_KEYS_AT_ONCE = 16_384
_KEPT_KEYS_PER_TOKEN = 6
"""Each completion gets a copy of its prompt's keys. Past this many, they are not kept for the backward pass."""

_Run = tuple[np.ndarray, np.ndarray]
"""The places of some tokens in the row, and of all the tokens that they may see."""


class Unpackable(Exception):
    """The architecture attends in a way that this attention does not."""


class Pack(NamedTuple):
    """A prompt and some of its completions, as token ids."""

    prompt: np.ndarray
    completions: Sequence[np.ndarray]


def _padded(rows: Sequence[np.ndarray], fill: int | None = None) -> np.ndarray:
    """Stack rows, filling each up with `fill` or else with its own first item."""
    table = np.empty((len(rows), max(map(len, rows))), np.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)], target[len(row) :] = row, row[0] if fill is None else fill
    return table


def _visible(query_positions: Tensor, key_positions: Tensor, window: int | None) -> Tensor:
    """Return [rows, queries, keys]."""
    distance = query_positions[:, :, None] - key_positions[:, None, :]
    return (distance >= 0) & (distance < (window or _NEVER))


def _rows(states: Tensor, index: Tensor) -> Tensor:
    """Gather [1, heads, tokens, width] by a [rows, length] index, into [rows, heads, length, width]."""
    return states[0].transpose(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape).transpose(1, 2)


def _attend(query: Tensor, key: Tensor, value: Tensor, visible: Tensor, scale: float | None) -> Tensor:
    """Return [rows, queries, heads, width]. Heads that share keys act as more queries, so no key is repeated."""
    rows, heads, queries, width = query.shape
    shared = heads // key.shape[1]
    mask = visible[:, None] if queries == 1 else visible.repeat(1, shared, 1)[:, None]
    folded = query.reshape(rows, -1, shared * queries, width).to(value.dtype)
    output = torch.nn.functional.scaled_dot_product_attention(folded, key.to(value.dtype), value, mask, scale=scale)
    return output.reshape(rows, heads, queries, -1).transpose(1, 2)


def _by_length(runs: list[_Run]) -> list[list[_Run]]:
    """Divide runs into tables that are of bounded size, and in which no row has under half the keys of the longest."""
    tables: list[list[_Run]] = []
    for run in sorted(runs, key=lambda run: -len(run[1])):
        longest = len(tables[-1][0][1]) if tables else 0
        if not tables or 2 * len(run[1]) < longest or (len(tables[-1]) + 1) * longest > _KEYS_AT_ONCE:
            tables.append([])
        tables[-1].append(run)
    return tables


class _Block(NamedTuple):
    """Runs of tokens as the rows of a table."""

    queries: Tensor
    keys: Tensor
    query_positions: Tensor
    key_positions: Tensor


def _attend_in(block: _Block, query: Tensor, key: Tensor, value: Tensor, visible: Tensor, scale: Any) -> Tensor:
    return _attend(_rows(query, block.queries), _rows(key, block.keys), _rows(value, block.keys), visible, scale)


class Packed:
    """Prompts and completions end to end. A completion's last token predicts nothing, and is left out."""

    def __init__(self, packs: Sequence[Pack], device: torch.device) -> None:
        ids, positions, sources, prompts, completions, size = [], [], [], [], [], 0
        for prompt, continuations in packs:
            context = size + np.arange(len(prompt))
            prompts.append((context, context))
            ids.append(prompt)
            positions.append(np.arange(len(prompt)))
            size += len(prompt)
            for completion in continuations:
                own = size + np.arange(len(completion) - 1)
                completions += [(own, np.concatenate([context, own]))] if len(own) else []
                ids.append(completion[:-1])
                positions.append(len(prompt) + np.arange(len(own)))
                sources += [context[-1:], own]
                size += len(own)

        def tensor(array: Any) -> Tensor:
            return torch.as_tensor(array, dtype=torch.long, device=device)

        position = np.concatenate(positions)
        self.ids, self.positions = tensor(np.concatenate(ids))[None], tensor(position)[None]
        self.sources = tensor(np.concatenate(sources) if sources else [context[-1] for context, _ in prompts])
        """The token that predicts each completion token or, with no completions, the last one of each prompt."""
        self.blocks: list[_Block] = []
        order, cells = np.empty(size, np.int64), 0
        for runs in (*_by_length(prompts), *_by_length(completions)):
            queries, keys = _padded([own for own, _ in runs]), [seen for _, seen in runs]
            key_positions = _padded([position[seen] for seen in keys], _NEVER)
            self.blocks.append(_Block(*map(tensor, (queries, _padded(keys), position[queries], key_positions))))
            for own, _ in runs:
                order[own] = cells + np.arange(len(own))
                cells += queries.shape[1]
        self._order = tensor(order)
        self._recomputes = sum(block.keys.numel() for block in self.blocks) > _KEPT_KEYS_PER_TOKEN * size
        self._masks: dict[int | None, list[Tensor]] = {}
        self.windows: dict[object, int | None] = {}
        """What each layer that came here asked for."""

    def attend(self, layer: object, query: Tensor, key: Tensor, value: Tensor, scale: Any, window: Any) -> Tensor:
        self.windows[layer] = window
        if window not in self._masks:
            self._masks[window] = [_visible(b.query_positions, b.key_positions, window) for b in self.blocks]
        attend = partial(checkpoint, _attend_in, use_reentrant=False) if self._recomputes else _attend_in
        outputs = [
            attend(block, query, key, value, mask, scale)
            for block, mask in zip(self.blocks, self._masks[window], strict=True)
        ]
        return torch.cat([output.flatten(0, 1) for output in outputs]).index_select(0, self._order)


class Growing:
    """First the prompts, and then one new token for each unfinished row, with the keys and values so far."""

    def __init__(self, prompts: Sequence[np.ndarray], copies: int, new_tokens: int, device: torch.device) -> None:
        self._prompts: Packed | None = Packed([Pack(prompt, ()) for prompt in prompts], device)
        self.ids, self.positions, self.sources = self._prompts.ids, self._prompts.positions, self._prompts.sources
        lengths = np.array([len(prompt) for prompt in prompts])
        positions = [np.arange(length) for length in lengths]
        places = _padded([start + own for start, own in zip(lengths.cumsum() - lengths, positions, strict=True)])
        key_positions = np.hstack([_padded(positions, _NEVER), lengths[:, None] + np.arange(new_tokens)])
        self._prompt_keys = torch.as_tensor(places.repeat(copies, 0), device=device)
        self._key_positions = torch.as_tensor(key_positions.repeat(copies, 0), device=device)
        self._rows, self._used = self._prompt_keys.shape
        self._cache: dict[object, list[Tensor]] = {}

    def feed(self, tokens: Tensor) -> None:
        """Make these the next call's input."""
        self._prompts, self._masks = None, dict[int | None, Tensor]()
        self.ids, self.positions = tokens[None], self._key_positions[None, : self._rows, self._used]
        self.sources = torch.arange(self._rows, device=tokens.device)
        self._used += 1

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows, in this order. Only those that change place are copied."""
        targets = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
        for table in (self._key_positions, *(table for pair in self._cache.values() for table in pair)):
            table[targets] = table[rows[targets]]
        self._rows = len(rows)

    def attend(self, layer: object, query: Tensor, key: Tensor, value: Tensor, scale: Any, window: Any) -> Tensor:
        rows, used = self._rows, self._used
        if self._prompts:
            length = self._key_positions.shape[1]
            self._cache[layer] = [value.new_empty(rows, x.shape[1], length, x.shape[3]) for x in (key, value)]
            for table, states in zip(self._cache[layer], (key, value), strict=True):
                table[:, :, :used] = _rows(states, self._prompt_keys)
            return self._prompts.attend(layer, query, key, value, scale, window)
        keys, values = (table[:rows, :, :used] for table in self._cache[layer])
        keys[:, :, -1], values[:, :, -1] = key[0].transpose(0, 1), value[0].transpose(0, 1)
        if window not in self._masks:
            self._masks[window] = _visible(self.positions.T, self._key_positions[:rows, :used], window)
        return _attend(query.transpose(0, 2), keys, values, self._masks[window], scale)[:, 0]


def _forward(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **kwargs: Any
) -> tuple[Tensor, None]:
    extras = [attention_mask, *(kwargs.get(name) for name in ("softcap", "s_aux", "position_bias"))]
    if "layout" not in kwargs or any(extra is not None for extra in extras):
        raise Unpackable
    output = kwargs["layout"].attend(module, query, key, value, kwargs.get("scaling"), kwargs.get("sliding_window"))
    return output[None], None


AttentionInterface.register(NAME, _forward)
