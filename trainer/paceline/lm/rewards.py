"""Users' reward functions, in TRL's and verl's signatures, and their weighted sum."""

import asyncio
import copy
import inspect
import math
import pkgutil
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from paceline.lm.builtin_rewards import BUILT_IN
from paceline.lm.datasets import Example, cell, find_column
from paceline.spec import SpecError
from paceline.spec.fields import suggest
from paceline.spec.language import Reward


class Completion(NamedTuple):
    example: Example
    text: str
    ids: list[int]


Batched = Callable[[Sequence[Completion], int], Any]
"""Of the completions, and the number of steps made."""


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all calls, since clients and semaphores bind to one, and apart from a notebook's own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _awaited(results: list[Any]) -> list[Any]:
    """Return the results of some calls, running those of an async function side by side."""
    started = [asyncio.run_coroutine_threadsafe(x, _event_loop()) if inspect.iscoroutine(x) else x for x in results]
    return [x.result() if isinstance(x, Future) else x for x in started]


def _built_in(reward: Reward, examples: list[Example]) -> Batched:
    if reward.id not in BUILT_IN:
        raise ValueError(f"unknown reward {reward.id}. {suggest(reward.id, BUILT_IN)} Your own is module:function")
    score = BUILT_IN[reward.id](**reward.kwargs)
    for example in examples:
        try:
            score(example, "", 0)
        except ValueError as error:
            raise ValueError(f"{example.place}: {error}") from None
    return lambda completions, _: [score(one.example, one.text, len(one.ids)) for one in completions]


def _verl_arguments(one: Completion) -> dict[str, Any]:
    columns = one.example.columns
    arguments = {"solution_str": one.text, "data_source": cell(columns, "data_source")}
    arguments["extra_info"] = copy.deepcopy(cell(columns, "extra_info")) or {}
    holder = nested if isinstance(nested := cell(columns, "reward_model"), dict) else columns
    return arguments | ({"ground_truth": holder[key]} if (key := find_column(holder, "ground_truth")) else {})


def _column_names(examples: list[Example], parameters: Iterable[str]) -> list[str]:
    """Name each column as the file does, as the function does, and in lower case for one that reads its `**kwargs`."""
    spelt = dict.fromkeys(name for example in examples for name in example.columns)
    asked = [name for name in parameters if find_column(spelt, name)]
    return list(dict.fromkeys([*spelt, *asked, *(name.strip().lower() for name in spelt)]))


def _trl_arguments(completions: Sequence[Completion], names: Sequence[str], step: int) -> dict[str, Any]:
    def as_prompted(one: Completion) -> Any:
        return one.text if isinstance(one.example.prompt, str) else [{"role": "assistant", "content": one.text}]

    columns = {name: [cell(one.example.columns, name) for one in completions] for name in names}
    columns["prompts"] = [one.example.prompt for one in completions]
    ids = [list(one.ids) for one in completions]
    # Copied, because a function that edits its arguments must not edit the dataset.
    arguments = copy.deepcopy(columns) | {"completions": list(map(as_prompted, completions)), "completion_ids": ids}
    discard = dict.fromkeys(("log_metric", "log_extra"), lambda *_, **__: None)
    return arguments | discard | {"trainer_state": SimpleNamespace(global_step=step)}


def _users_own(reward: Reward, examples: list[Example]) -> Batched:
    function = pkgutil.resolve_name(reward.id)
    signature = inspect.signature(function)
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())

    def accepted(arguments: dict[str, Any]) -> dict[str, Any]:
        return {key: x for key, x in arguments.items() if takes_all or key in signature.parameters} | reward.kwargs

    def check(arguments: dict[str, Any], place: str) -> None:
        try:
            signature.bind(**accepted(arguments))
        except TypeError as error:
            raise ValueError(f"{reward.id} is {error}. {place} offers {', '.join(arguments)}") from None

    if "solution_str" in signature.parameters:
        for example in examples:
            check(_verl_arguments(Completion(example, "", [])), example.place)
        return lambda completions, _: _awaited([function(**accepted(_verl_arguments(one))) for one in completions])
    if not (takes_all or signature.parameters.keys() & {"completions", "completion_ids"}):
        raise ValueError(
            f"{reward.id}{signature} should take completions, as in TRL, "
            "or data_source, solution_str, ground_truth and extra_info, as in verl"
        )
    names = _column_names(examples, signature.parameters)
    check(_trl_arguments([], names, 0), "The dataset")
    needed = [name for name, p in signature.parameters.items() if name in names and p.default is p.empty]
    for example in examples:
        if missing := [name for name in needed if not find_column(example.columns, name)]:
            raise ValueError(f"{example.place} has no column {missing[0]}, which {reward.id} needs")
    return lambda completions, step: _awaited([function(**accepted(_trl_arguments(completions, names, step)))])[0]


def _number(value: Any, name: str) -> float:
    value = value.get("score", value) if isinstance(value, dict) else value
    if value is None:
        return math.nan
    if isinstance(value, str) or not hasattr(value, "__float__") or math.isinf(value):
        raise ValueError(f"The reward {name} returned {value!r:.80}, and not a finite number, None or {{'score': x}}.")
    return float(value)


class Rewards:
    """Making this checks every reward against every example."""

    def __init__(self, rewards: list[Reward], examples: list[Example]) -> None:
        self._weights = np.array([reward.weight for reward in rewards])
        self._functions: dict[str, Batched] = {}
        for position, reward in enumerate(rewards):
            name = re.split("[:.]", reward.id)[-1]
            name = f"{name}_{position}" if name in (*self._functions, "mean", "std") else name
            try:
                self._functions[name] = (_users_own if ":" in reward.id else _built_in)(reward, examples)
            except Exception as error:
                raise SpecError.at(f"rewards.{position}", f"{error}.") from error

    def __call__(self, completions: Sequence[Completion], step: int = 0) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the weighted sums, and each reward's own scores. NaN stands for None; a sum is NaN if all are."""
        scores = {}
        for name, function in self._functions.items():
            values = function(completions, step)
            if isinstance(values, str | dict) or not hasattr(values, "__len__") or len(values) != len(completions):
                raise ValueError(f"The reward {name} should return {len(completions)} scores, but gave {values!r:.80}.")
            scores[name] = np.array([_number(value, name) for value in values])
        table = np.stack(list(scores.values()), 1)
        return np.where(np.isnan(table).all(1), np.nan, np.nansum(table * self._weights, 1)), scores
