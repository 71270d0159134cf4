"""The example specs that ship with the dashboard. Each file begins with a comment that describes it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from paceline.spec import read_document


@dataclass(frozen=True)
class Example:
    name: str
    description: str
    text: str


@cache
def examples() -> list[Example]:
    """Return the examples. The first is the one that a new server runs."""
    found = []
    for file in sorted(Path(__file__).with_name("examples").glob("*.yaml")):
        comment, _, text = file.read_text().partition("\n")
        found.append(Example(read_document(text)["name"], comment.removeprefix("# "), text))
    return found
