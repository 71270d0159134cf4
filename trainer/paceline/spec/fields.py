"""The building blocks of the schema: strict sections, numbers as people type them, and schedules."""

import difflib
import numbers
import reprlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError


def nearest(word: object, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is most likely a misspelling of, if any."""
    by_lower = {choice.lower(): choice for choice in choices}
    return next((by_lower[near] for near in difflib.get_close_matches(str(word)[:100].lower(), by_lower, n=1)), None)


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice nearest to `word`, or all of them if none is near."""
    choices = list(choices)
    if near := nearest(word, choices):
        return f"Did you mean {near}?"
    return f"Choose from {', '.join(choices)}." if choices else "It takes no settings."


def word_error(error: ErrorDetails) -> str:
    """Return one of pydantic's errors as the rest of a sentence that begins with the field."""
    got = f"got {reprlib.repr(error['input'])}"
    match error["type"]:
        case "worded":
            return error["msg"]
        case "missing":
            return "is required."
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"should be a mapping of keys to values, {got}."
    return f"{error['msg'].removeprefix('Input ')}, {got}."


class Section(BaseModel):
    """A mapping in a spec. Its errors are worded for users, and an empty key such as `params:` means the defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _word_errors(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler({} if data is None else data)
        except ValidationError as error:
            worded = [
                InitErrorDetails(
                    type=PydanticCustomError("worded", "{text}", {"text": cls._word(details)}),
                    loc=details["loc"],
                    input=details["input"],
                )
                for details in error.errors()
            ]
            raise ValidationError.from_exception_data(cls.__name__, worded) from None

    @classmethod
    def _word(cls, error: ErrorDetails) -> str:
        unknown = error["type"] == "extra_forbidden"
        return cls.word_unknown_key(str(error["loc"][-1])) if unknown else word_error(error)

    @classmethod
    def word_unknown_key(cls, key: str) -> str:
        return f"unknown key. {suggest(key, cls.model_fields)}"


def _number(value: Any) -> Any:
    """Let "1e6" fill an integer field, as the number 1e6 does, and keep true from counting as 1."""
    if isinstance(value, bool):
        raise ValueError(f"should be a number, got {str(value).lower()}.")
    if isinstance(value, str) and not value.isdecimal():
        with suppress(ValueError):
            return float(value)
    return value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


AsNumber = BeforeValidator(_number)
AnyCase = BeforeValidator(_lower)
OneOrMore = BeforeValidator(_listed)

# A bound here would override a field's own of the same kind. These use `ge` and `lt`, and fields `gt` and `le`.
Integer = Annotated[int, Field(ge=-(10**15), lt=10**15), AsNumber]
Count = Annotated[int, Field(ge=0, lt=10**15), AsNumber]
PositiveCount = Annotated[int, Field(ge=1, lt=10**15), AsNumber]
Number = Annotated[float, AsNumber]
Positive = Annotated[float, Field(gt=0), AsNumber]
NonNegative = Annotated[float, Field(ge=0), AsNumber]
Fraction = Annotated[float, Field(ge=0, le=1), AsNumber]


class Schedule(Section):
    """A value that moves in a straight line, then stays."""

    start: NonNegative = Field(description="The value at first.")
    end: NonNegative = Field(description="The value from `steps` on.")
    steps: PositiveCount = Field(description="Env steps from start to end.")

    @classmethod
    def constant(cls, value: float) -> "Schedule":
        return cls.model_construct(start=value, end=value, steps=1)

    def at(self, env_steps: int) -> float:
        if env_steps >= self.steps:
            return self.end
        return self.start + (self.end - self.start) * env_steps / self.steps


def _schedule(value: Any) -> Schedule:
    if isinstance(value, dict | Schedule):
        return Schedule.model_validate(value)
    value = _number(value)
    if not isinstance(value, numbers.Real) or not 0 <= value <= 1e30:  # type: ignore[operator]
        raise ValueError(f"should be a number from 0 to 1e30, or {{start, end, steps}}, got {reprlib.repr(value)}.")
    return Schedule.constant(float(value))


def _shortest(schedule: Schedule) -> float | dict[str, float]:
    return schedule.start if schedule.start == schedule.end else dict(schedule)


Scheduled = Annotated[
    Schedule,
    PlainValidator(_schedule, json_schema_input_type=float | Schedule),
    PlainSerializer(_shortest, return_type=Any),
]
"""A number, or a `Schedule`. Either way it is read as a `Schedule`."""
