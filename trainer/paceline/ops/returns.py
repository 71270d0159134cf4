"""Targets for value learning. Time runs along the first axis.

`terminated` marks a true end, after which nothing is worth anything. `ended` also marks time limits: these stop every
sum, but still bootstrap from the final observation.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any
"""A numpy array or a torch tensor."""


def discounted_sum(values: Array, decay: Array) -> Array:
    """Return x, where x[t] = values[t] + decay[t] * x[t + 1].

    Each round doubles the span that is summed, so it takes log2(T) array operations and traces to a small graph.
    """
    total, decay, span = values * 1, decay * 1, 1
    while span < len(total):
        total[:-span] = total[:-span] + decay[:-span] * total[span:]
        decay[:-span] = decay[:-span] * decay[span:]
        span *= 2
    return total


def td_target(reward: Array, discount: Array, next_value: Array) -> Array:
    """Return the bootstrapped target. `discount` is gamma ** n, or 0 where the episode terminated."""
    return reward + discount * next_value


def gae(
    rewards: Array, values: Array, next_values: Array, terminated: Array, ended: Array, gamma: Any, lam: Any
) -> Array:
    """Return generalised advantage estimates (Schulman et al. 2016). All arrays have shape [T, ...].

    `next_values[t]` is the value of the observation that step t led to: the final one, if the episode ended there.
    """
    errors = td_target(rewards, gamma * ~terminated, next_values) - values
    return discounted_sum(errors, gamma * lam * ~ended)


class VTrace(NamedTuple):
    value_targets: Array
    advantages: Array
    """Not yet weighted by the importance ratio."""


def vtrace(
    ratios: Array,
    rewards: Array,
    values: Array,
    next_values: Array,
    terminated: Array,
    ended: Array,
    gamma: Any,
    rho_clip: Any,
    trace_clip: Any,
) -> VTrace:
    """Return V-trace targets (Espeholt et al. 2018, section 4). Arrays are as in `gae`.

    `ratios` is each action's probability under the target policy over that under the policy that took it.
    """
    errors = td_target(rewards, gamma * ~terminated, next_values) - values
    carried = gamma * ~ended
    corrections = discounted_sum(ratios.clip(max=rho_clip) * errors, carried * ratios.clip(max=trace_clip))
    advantages = errors * 1
    advantages[:-1] = errors[:-1] + carried[:-1] * corrections[1:]
    return VTrace(values + corrections, advantages)


class NStep(NamedTuple):
    rewards: np.ndarray
    discounts: np.ndarray
    offsets: np.ndarray
    """How many steps later the one lies whose next observation is bootstrapped from."""


def n_step(rewards: np.ndarray, terminated: np.ndarray, ended: np.ndarray, gamma: float, n: int) -> NStep:
    """Return n-step sums for the first T - n + 1 of T steps. A sum stops early where an episode ends."""
    count = len(rewards) - n + 1
    step_discounts = ~terminated * np.float32(gamma)
    sums, discounts = rewards[:count], step_discounts[:count]
    offsets, running = np.zeros(sums.shape, np.intp), True
    for k in range(1, n):
        running = running & ~ended[k - 1 : k - 1 + count]
        sums = sums + running * discounts * rewards[k : k + count]
        discounts = np.where(running, discounts * step_discounts[k : k + count], discounts)
        offsets += running
    return NStep(sums, discounts, offsets)
