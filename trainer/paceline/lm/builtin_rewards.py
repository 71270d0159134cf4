"""The rewards that need no code. Each is made from its `kwargs`, and scores one completion of one example."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from paceline.lm.datasets import Example, cell

Scorer = Callable[[Example, str, int], float]
"""Of the example, the completion's text, and its length in tokens."""

_ANSWER_COLUMNS = ("answer", "ground_truth", "solution", "target")
_NUMBER = re.compile(r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")


def _answer(example: Example, column: str | None) -> str:
    columns = example.columns
    if column is None and isinstance(nested := cell(columns, "reward_model"), dict):  # verl's layout.
        columns = columns | nested
    names = [column] if column else _ANSWER_COLUMNS
    for value in (cell(columns, name) for name in names):
        if value is not None and str(value).strip():
            return str(value).strip()
    raise ValueError(f"it has no answer in a column {' or '.join(names)}. Name another with kwargs.column")


def exact_match(column: str | None = None, ignore_case: bool = False) -> Scorer:
    """1 if the completion is the answer, apart from white space round it."""
    fold: Callable[[str], str] = str.casefold if ignore_case else str
    return lambda example, text, _: float(fold(text.strip()) == fold(_answer(example, column)))


def _last_number(text: str) -> Decimal | None:
    found = _NUMBER.findall(text.replace("\N{MINUS SIGN}", "-"))
    return Decimal(found[-1].replace(",", "")) if found else None


def numeric_answer(column: str | None = None, tolerance: float = 1e-6) -> Scorer:
    """1 if the completion's last number is the answer: a number, which may follow GSM8K's `####`."""
    tolerance = float(tolerance)

    def score(example: Example, text: str, _: int) -> float:
        answer = _answer(example, column).rpartition("####")[2].strip().replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(answer):
            raise ValueError(f"its answer {answer[:40]!r} is not a number such as -1,234.5")
        given = _last_number(text)
        return float(given is not None and abs(given - Decimal(answer.replace(",", ""))) <= tolerance)

    return score


def regex(pattern: str) -> Scorer:
    """1 if the pattern is found in the completion."""
    compiled = re.compile(pattern, re.DOTALL)
    return lambda _, text, __: float(compiled.search(text) is not None)


def length(target: int = 0) -> Scorer:
    """Minus the distance from `target` tokens, as a share of it. With no target, minus the tokens."""
    target = int(target)
    return lambda _, __, tokens: -abs(tokens - target) / max(target, 1)


BUILT_IN: dict[str, Callable[..., Any]] = {f.__name__: f for f in (exact_match, numeric_answer, regex, length)}
