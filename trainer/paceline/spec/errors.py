"""The error that bad input raises, wherever it came in."""

from typing import NamedTuple


class Problem(NamedTuple):
    path: str
    """The field, such as `params.learning_rate`. Empty if the document as a whole is at fault."""
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class SpecError(ValueError):
    """A spec cannot be run. `problems` names each bad field."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    @classmethod
    def at(cls, path: str, message: str) -> "SpecError":
        return cls(Problem(path, message))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
