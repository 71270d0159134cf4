"""A worker that holds a language model, and generates with it or learns, or both."""

import hashlib
from typing import Any

import numpy as np
import torch

from paceline.data import SampleBatch
from paceline.dispatch import IS_PADDING, Dispatch, Worker, register
from paceline.learners.group_relative import Completions, group_relative_loss
from paceline.lm.attention import Pack
from paceline.lm.model import LanguageModel, has_bf16
from paceline.lm.paths import PackedPath
from paceline.spec import LanguageSpec


def _prompts(batch: SampleBatch) -> list[np.ndarray]:
    return [ids[:length] for ids, length in zip(batch["prompt_ids"], batch["prompt_lengths"], strict=True)]


class LanguageWorker(Worker):
    """`team` names the workers that add up their gradients. A worker with none only generates."""

    def __init__(self, spec: LanguageSpec, device: str, threads: int, team: str | None) -> None:
        torch.set_num_threads(threads)
        self._params, self._device = spec.params, device
        self._bf16 = spec.precision == "bf16" and has_bf16(device)
        self._model = LanguageModel(spec, device, self._bf16, learns=team is not None)
        self._parameters = list(self._model.parameters.values())
        self._optimizer = torch.optim.Adam(self._parameters, fused=True)
        if team and self.world_size > 1:
            from paceline.dispatch import collective

            collective.join(team, self.rank, self.world_size, spec.workers.transport(device), spec.workers.timeout)

    @register(Dispatch.RANK_ZERO)
    def abilities(self) -> dict[str, bool]:
        return {"packed": isinstance(self._model.path, PackedPath), "bf16": self._bf16}

    @register(Dispatch.DP_COMPUTE_PROTO, tunable=True)
    def generate(self, batch: SampleBatch, greedy: bool) -> SampleBatch:
        """Return a row for each prompt, with a completion for each of its rows of `uniforms`."""
        if not len(batch):
            return SampleBatch()
        shape, sampled = batch["uniforms"].shape, self._model.generate(_prompts(batch), batch["uniforms"], greedy)
        ids, lengths = sampled.ids.reshape(shape), sampled.lengths.reshape(shape[:2])
        last = np.take_along_axis(ids, lengths[..., None] - 1, 2)[..., 0]
        return SampleBatch(
            completion_ids=ids,
            completion_lengths=lengths,
            log_probs=sampled.log_probs.reshape(shape),
            finished=np.isin(last, list(self._model.ends)),
        )

    @register(Dispatch.DP_COMPUTE_METRIC, tunable=True, masks_padding=True)
    def accumulate(self, batch: SampleBatch) -> dict[str, float]:
        """Add the gradient of the completions that have a share, and return sums for the metrics."""
        if IS_PADDING in batch:
            batch = batch.take(~batch[IS_PADDING])
        if not len(batch):
            return {}
        used, lengths = batch["shares"] > 0, batch["completion_lengths"]
        packs = [
            Pack(prompt, [batch["completion_ids"][row, i, : lengths[row, i]] for i in np.flatnonzero(used[row])])
            for row, prompt in enumerate(_prompts(batch))
        ]
        real = used[..., None] & (np.arange(batch["log_probs"].shape[2]) < lengths[..., None])
        fresh = np.broadcast_to(batch["lag"][:, None, None] == 0, real.shape)[real]
        reference = self._model.reference_log_probs(packs) if self._params.kl_coef else None
        log_probs = self._model.log_probs(packs)
        # With these very weights the ratio is 1, whatever decoding rounded otherwise.
        old = torch.where(self._tensor(fresh), log_probs.detach(), self._tensor(batch["log_probs"][real]))
        columns = (lengths[used].astype(np.int64), batch["advantages"][used], batch["shares"][used])
        loss, sums = group_relative_loss(
            log_probs, old, reference, Completions(*map(self._tensor, columns)), self._params
        )
        loss.backward()
        return {name: value.item() for name, value in sums.items()}

    @register(Dispatch.ONE_TO_ALL)
    def step(self, learning_rate: float) -> float:
        """Apply the gradient of all the workers, unless it is not finite, and return its norm."""
        for parameter in self._parameters:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            if self.world_size > 1:
                torch.distributed.all_reduce(parameter.grad)
        norm = torch.nn.utils.get_total_norm([p.grad for p in self._parameters if p.grad is not None])
        if norm.isfinite():
            if (limit := self._params.max_grad_norm) is not None and norm > limit:
                torch.nn.utils.clip_grads_with_norm_(self._parameters, limit, norm)
            self._optimizer.param_groups[0]["lr"] = learning_rate
            self._optimizer.step()
        self._optimizer.zero_grad()
        return norm.item()

    @register(Dispatch.RANK_ZERO, blocking=False)
    def weights(self) -> dict[str, np.ndarray]:
        return {name: parameter.numpy(force=True) for name, parameter in self._model.parameters.items()}

    @register(Dispatch.ONE_TO_ALL)
    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        for name, parameter in self._model.parameters.items():
            parameter.detach().copy_(self._tensor(weights[name]))

    @register(Dispatch.RANK_ZERO)
    def weights_sha256(self) -> str:
        digest = hashlib.sha256()
        for array in self.weights().values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @register(Dispatch.RANK_ZERO)
    def files(self) -> dict[str, bytes]:
        return self._model.files()

    @register(Dispatch.RANK_ZERO)
    def state_dict(self) -> dict[str, Any]:
        moments = self._optimizer.state_dict()["state"]
        arrays = {index: {key: x.numpy(force=True) for key, x in entry.items()} for index, entry in moments.items()}
        return {"weights": self.weights(), "optimizer": arrays}

    @register(Dispatch.ONE_TO_ALL)
    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.set_weights(state["weights"])
        moments = {
            index: {key: self._tensor(x) for key, x in entry.items()} for index, entry in state["optimizer"].items()
        }
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)
