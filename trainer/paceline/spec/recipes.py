"""Dispatch recipes: how one method's rows are divided among workers, as plain fields."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

KeepTogether = Literal["none", "group", "episode"]


class Recipe(BaseModel):
    """A way to split a batch. It changes speed and memory, never the result."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    split: Literal["contiguous", "round_robin", "balanced"] = Field(
        "contiguous", description="Give ranks consecutive rows, rows in turn, or equal loads."
    )
    balance_by: Literal["rows", "tokens", "tokens_squared"] = Field(
        "rows", description="What counts as load. Attention over long sequences costs tokens squared."
    )
    keep_together: KeepTogether = Field("none", description="Rows that must reach a worker in one call.")
    remainder: Literal["uneven", "pad", "error"] = Field(
        "uneven", description="When rows do not divide by ranks: allow it, repeat rows to fill up, or refuse."
    )
    micro_batch_tokens: int | None = Field(
        None, gt=0, description="Cut each rank's share into calls of at most this many tokens."
    )
    timeout: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Seconds until a call counts as stuck. By default, the group's."
    )

    @model_validator(mode="after")
    def _padding_leaves_groups_alone(self) -> Self:
        if self.remainder == "pad" and self.keep_together != "none":
            raise ValueError(
                f"remainder 'pad' repeats rows, which would change the {self.keep_together} they belong to. "
                "Use remainder 'uneven'."
            )
        return self
