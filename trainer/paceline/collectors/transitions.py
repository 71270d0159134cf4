"""Collectors for the algorithms that learn from a buffer of n-step transitions."""

from typing import Any

import numpy as np

from paceline.collectors.collector import Collector, Fragment
from paceline.collectors.drift import Drift
from paceline.data import SampleBatch
from paceline.envs.rollout import Rollout
from paceline.nets.layers import REWARD_SCALE
from paceline.nets.models import GreedyModel, OffPolicyModel
from paceline.ops.returns import n_step, td_target
from paceline.plan import Plan
from paceline.spec import Spec
from paceline.spec.params import DeterministicParams, QParams, ReplayParams


class TransitionCollector(Collector):
    model: OffPolicyModel

    def __init__(self, spec: Spec, plan: Plan) -> None:
        super().__init__(spec, plan)
        assert isinstance(spec.params, ReplayParams)
        self.params = params = spec.params
        self._random_steps = params.learning_starts if params.random_steps is None else params.random_steps
        self._drift = None
        if isinstance(params, DeterministicParams) and params.noise_type == "ornstein_uhlenbeck":
            self._drift = Drift(spec.num_envs, self.spaces.actions.width, params.noise_theta, params.noise_dt)
        self._pending: list[np.ndarray] = []
        """The last n - 1 steps, whose sums reach into the next rollout."""
        observations = self.spaces.observations
        self._names = ["rewards", "discounts", "actions", *observations.columns, *observations.next_columns]

    def episode_state(self) -> Any:
        return {"pending": self._pending, "drift": self._drift.value if self._drift else None}

    def restore_episodes(self, state: Any) -> None:
        self._pending = state["pending"]
        if self._drift and state["drift"] is not None:
            self._drift.value = state["drift"]

    def exploration(self, env_steps: int) -> Any:
        schedule = self.params.exploration
        return schedule.at(env_steps) if schedule else 1.0

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        model, w, shape = self.model, self.weights, rollout.rewards.shape
        if env_steps < self._random_steps:
            self.play(rollout, self.spaces.actions.random(self.rng, *shape).__getitem__)
        elif self._drift:
            self._play_drifting(rollout, self._drift, model.noise(self.rng, shape, self.exploration(env_steps)))
        else:
            noise = model.noise(self.rng, shape, self.exploration(env_steps))
            self.play(rollout, lambda step: model.act(w, model.encoder(w, rollout.observation(step)), noise[step]))
        fragment.batch = self._transitions(rollout)

    def _play_drifting(self, rollout: Rollout, drift: Drift, shocks: np.ndarray) -> None:
        model, w = self.model, self.weights

        def choose(step: int) -> np.ndarray:
            if step:
                drift.restart(rollout.ended[step - 1])
            return model.act(w, model.encoder(w, rollout.observation(step)), drift.step(shocks[step]))

        self.play(rollout, choose)
        drift.restart(rollout.ended[-1])

    def _transitions(self, rollout: Rollout) -> SampleBatch | None:
        n, parts = self.params.n_step, len(rollout.observations)
        steps = [rollout.rewards, rollout.terminated, rollout.ended, rollout.actions]
        steps += [part[:-1] for part in rollout.observations] + rollout.next_observations()
        if n > 1:
            if self._pending:
                steps = [np.concatenate(pair) for pair in zip(self._pending, steps, strict=True)]
            self._pending = [column[1 - n :] for column in steps]
            if len(steps[0]) < n:
                return None
        rewards, terminated, ended, *columns = steps
        rewards, discounts, offsets = n_step(rewards, terminated, ended, self.params.gamma, n)
        if n > 1:
            count, envs = offsets.shape
            last = offsets + np.arange(count)[:, None], np.arange(envs)
            columns = [column[:count] for column in columns[:-parts]] + [column[last] for column in columns[-parts:]]
        rows = (rewards.size,)
        flat = [column.reshape(rows + column.shape[2:]) for column in (rewards, discounts, *columns)]
        return SampleBatch.wrap(zip(self._names, flat, strict=True))


class ApexCollector(TransitionCollector):
    """Each env of the run explores at a level of its own, and rows come with priorities (Horgan et al. 2018).

    Only the calmest third of the envs report episodes: the others' returns say more about their noise than the policy.
    """

    model: GreedyModel

    def __init__(self, spec: Spec, plan: Plan) -> None:
        super().__init__(spec, plan)
        envs = self.world_size * spec.num_envs
        rungs = np.linspace(1, 0, envs, dtype=np.float32)[::-1]  # A lone env gets the calmest rung.
        self._rungs = rungs.reshape(self.world_size, -1, 1)[self.rank]

    def exploration(self, env_steps: int) -> np.ndarray:
        highest = super().exploration(env_steps)
        return highest ** (1 + 7 * self._rungs) if isinstance(self.params, QParams) else highest / 8**self._rungs

    def fill(self, fragment: Fragment, rollout: Rollout, env_steps: int) -> None:
        super().fill(fragment, rollout, env_steps)
        fragment.episodes = [episode for episode in fragment.episodes if self._rungs[episode[0], 0] >= 2 / 3]
        if (batch := fragment.batch) is not None and self.spec.buffer and self.spec.buffer.uses("priority"):
            w, observations = self.weights, self.spaces.observations
            next_values = self.model.greedy_value(w, batch.columns(observations.next_columns))
            targets = td_target(batch["rewards"] * w[REWARD_SCALE], batch["discounts"], next_values)
            values = self.model.action_value(w, batch.columns(observations.columns), batch["actions"])
            fragment.priorities = np.abs(values - targets)
