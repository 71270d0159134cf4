"""Drawing completions. The random numbers come from the caller, so a row's tokens do not depend on its batch."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from paceline.lm.paths import Decoder


class Sampled(NamedTuple):
    """Arrays of [rows, new tokens] that are 0 past each row's length. A length counts the token that ended the row."""

    ids: np.ndarray
    log_probs: np.ndarray
    """At the sampling temperature, and before top-p cuts the tail, which is how learning works them out too."""
    lengths: np.ndarray


def _draw(probabilities: Tensor, uniform: Tensor, top_p: float) -> Tensor:
    order = None
    if top_p < 1:
        probabilities, order = probabilities.sort(descending=True)
        probabilities = probabilities * (probabilities.cumsum(-1) - probabilities < top_p)
    totals = probabilities.cumsum(-1)
    drawn = torch.searchsorted(totals, (1 - uniform[:, None]) * totals[:, -1:]).clamp(max=totals.shape[1] - 1)
    return (drawn if order is None else order.gather(1, drawn))[:, 0]


def _fill_holes(going: np.ndarray) -> np.ndarray:
    """Return the rows that go on, with the last ones moved into the places of those that ended."""
    rows = np.arange(count := int(going.sum()))
    rows[~going[:count]] = count + np.flatnonzero(going[count:])
    return rows


def sample(decoder: Decoder, uniforms: np.ndarray, temperature: float, top_p: float, ends: Collection[int]) -> Sampled:
    """Decode until each row has made one of `ends`, or has used up its `uniforms`. A temperature of 0 is greedy."""
    rows, limit = uniforms.shape
    result = Sampled(np.zeros((rows, limit), np.int32), np.zeros((rows, limit), np.float32), np.zeros(rows, np.int32))
    live = np.arange(rows)
    for step in range(limit):
        logits = decoder.logits.float()
        probabilities = (logits / (temperature or 1)).softmax(-1)
        if temperature:
            tokens = _draw(probabilities, torch.tensor(uniforms[live, step], device=logits.device), top_p)
        else:
            tokens = logits.argmax(-1)
        result.ids[live, step] = chosen = tokens.cpu().numpy()
        result.log_probs[live, step] = probabilities.gather(1, tokens[:, None])[:, 0].log().cpu().numpy()
        result.lengths[live] += 1
        going = ~np.isin(chosen, list(ends))
        if step + 1 == limit or not going.any():
            break
        kept = None
        if not going.all():
            live = live[order := _fill_holes(going)]
            kept = torch.as_tensor(order, device=logits.device)
        decoder.advance(kept, tokens if kept is None else tokens[kept])
    return result
