"""Collectors for the algorithms that learn from the probabilities with which actions were taken."""

from typing import Any, NamedTuple

import numpy as np

from paceline.collectors.collector import Collector, Fragment
from paceline.data import SampleBatch
from paceline.envs.rollout import Rollout
from paceline.nets.layers import REWARD_SCALE
from paceline.nets.models import ActorCritic, Memory
from paceline.ops.returns import gae
from paceline.plan import Plan, sequence_length
from paceline.spec import Spec
from paceline.spec.params import PolicyGradientParams


class Played(NamedTuple):
    """What the policy worked out during a rollout."""

    features: list[np.ndarray]
    memories: list[Memory]
    """Before each step."""
    log_probs: np.ndarray
    final_values: np.ndarray
    """The value of the final observation where a time limit ended an episode, and 0 elsewhere."""


class OnPolicyCollector(Collector):
    model: ActorCritic

    def __init__(self, spec: Spec, plan: Plan) -> None:
        super().__init__(spec, plan)
        self.memory = self.model.initial_memory(spec.num_envs)

    def episode_state(self) -> Any:
        return self.memory

    def restore_episodes(self, state: Any) -> None:
        self.memory = state

    def play_policy(self, rollout: Rollout) -> Played:
        model, w, shape = self.model, self.weights, rollout.rewards.shape
        noise = model.distribution.noise(self.rng, shape)
        features, outputs, before, after = [], [], [], []

        def wipe_memory(step: int) -> None:
            self.memory = [part * ~rollout.ended[step, :, None] for part in self.memory]

        def choose(step: int) -> np.ndarray:
            if step and self.memory:
                wipe_memory(step - 1)
            before.append(self.memory)
            seen, self.memory = model.observe(w, rollout.observation(step), self.memory)
            after.append(self.memory)
            features.append(seen)
            outputs.append(model.actor(w, seen))
            return model.distribution.sample(w, outputs[-1], noise[step])

        self.play(rollout, choose)
        wipe_memory(-1)

        final_values = np.zeros(shape, np.float32)
        truncating = set((rollout.ended & ~rollout.terminated).nonzero()[0].tolist())
        for step, envs, observation in rollout.endings:
            if step in truncating:
                memory = [part[envs] for part in after[step]]
                final_values[step, envs] = model.value(w, model.observe(w, observation, memory)[0])
        log_probs = model.distribution.log_prob(w, np.concatenate(outputs), _rows(rollout.actions))
        return Played(features, before, log_probs.reshape(shape), final_values)


def _rows(array: np.ndarray) -> np.ndarray:
    """Merge the first two axes."""
    return array.reshape(-1, *array.shape[2:])


class AdvantageCollector(OnPolicyCollector):
    """Gives a row for each step, with its advantage. With memory, the rows form sequences of one length."""

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        model, w, params = self.model, self.weights, self.spec.params
        assert isinstance(params, PolicyGradientParams)
        played = self.play_policy(rollout)
        last = model.observe(w, self.envs.observation, self.memory)[0]
        all_values = model.value(w, np.concatenate([*played.features, last])).reshape(self.length + 1, -1)
        values, next_values = all_values[:-1], np.where(rollout.ended, played.final_values, all_values[1:])
        rewards, gamma = rollout.rewards * w[REWARD_SCALE], np.float32(params.gamma)
        advantages = gae(rewards, values, next_values, rollout.terminated, rollout.ended, gamma, params.gae_lambda)

        names = self.spaces.observations.columns
        columns = {name: part[:-1] for name, part in zip(names, rollout.observations, strict=True)} | {
            "actions": rollout.actions,
            "action_logp": played.log_probs,
            "advantages": advantages,
            "value_targets": advantages + values,
        }
        if not self.memory:
            fragment.batch = SampleBatch.wrap({name: _rows(column) for name, column in columns.items()})
            return
        columns["dones"], length = rollout.ended, sequence_length(self.spec)
        fragment.batch = batch = SampleBatch({name: _rows(column.swapaxes(0, 1)) for name, column in columns.items()})
        batch[SampleBatch.SEQ_LENS] = np.full(advantages.size // length, length)
        for i, parts in enumerate(zip(*played.memories[::length], strict=True)):
            batch[f"state_in_{i}"] = _rows(np.stack(parts, 1))


class TrajectoryCollector(OnPolicyCollector):
    """Gives a row for each env, which holds its whole rollout, because V-trace runs along it at each update."""

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        played = self.play_policy(rollout)
        columns = dict(zip(self.spaces.observations.columns, rollout.observations, strict=True)) | {
            "actions": rollout.actions,
            "action_logp": played.log_probs,
            "rewards": rollout.rewards,
            "final_values": played.final_values,
            "terminateds": rollout.terminated,
            "dones": rollout.ended,
        }
        rows = {name: np.ascontiguousarray(column.swapaxes(0, 1)) for name, column in columns.items()}
        fragment.batch = SampleBatch(rows | {f"state_in_{i}": part for i, part in enumerate(played.memories[0])})
