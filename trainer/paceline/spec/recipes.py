"""Dispatch recipes: how one method's rows are divided among workers, as plain fields."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from paceline.spec.fields import AnyCase, Positive, PositiveCount, Section

KeepTogether = Literal["none", "group", "episode"]


class Recipe(Section):
    """A way to split a batch. It changes speed and memory, never the result."""

    split: Annotated[Literal["contiguous", "round_robin", "balanced"], AnyCase] = Field(
        "contiguous", description="Give ranks consecutive rows, rows in turn, or equal loads."
    )
    balance_by: Annotated[Literal["rows", "tokens", "tokens_squared"], AnyCase] = Field(
        "rows", description="What counts as load. Attention over long sequences costs tokens squared."
    )
    keep_together: Annotated[KeepTogether, AnyCase] = Field(
        "none", description="Rows that must reach a worker in one call."
    )
    remainder: Annotated[Literal["uneven", "pad", "error"], AnyCase] = Field(
        "uneven", description="When rows do not divide by ranks: allow it, repeat rows to fill up, or refuse."
    )
    micro_batch_tokens: PositiveCount | None = Field(
        None, description="Cut each rank's share into calls of at most this many tokens."
    )
    timeout: Positive | None = Field(None, description="Seconds until a call counts as stuck. By default, the group's.")

    @model_validator(mode="after")
    def _padding_leaves_groups_alone(self) -> Self:
        if self.remainder == "pad" and self.keep_together != "none":
            raise ValueError(
                f"remainder 'pad' repeats rows, which would change the {self.keep_together} they belong to. "
                "Use remainder 'uneven'."
            )
        return self


PRESETS = {
    "default": Recipe.model_construct(split="balanced", balance_by="tokens"),
    "contiguous": Recipe.model_construct(),
    "round-robin": Recipe.model_construct(split="round_robin"),
    "balanced": Recipe.model_construct(split="balanced", balance_by="tokens_squared"),
    "padded": Recipe.model_construct(remainder="pad"),
}
"""Each is also the name of a profile that uses it for every method, with or without a server."""


class Recipes(Section):
    """A recipe for each tunable method of a run's workers."""

    update: Recipe = Field(PRESETS["default"], description="How a batch is divided among the learners.")
    generate: Recipe = Field(PRESETS["default"], description="How a language model's prompts are divided.")


def _name_or_recipes(value: Any) -> str | Recipes:
    return value.strip() if isinstance(value, str) else Recipes.model_validate(value)


DispatchSetting = Annotated[
    str | Recipes,
    PlainValidator(_name_or_recipes, json_schema_input_type=str | Recipes),
    PlainSerializer(lambda value: value if isinstance(value, str) else value.model_dump(), return_type=Any),
]
