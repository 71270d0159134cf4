"""The sections of a spec that post-trains a language model."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from paceline.spec.fields import AnyCase, NonNegative, Number, OneOrMore, Positive, PositiveCount, Section
from paceline.spec.params import LearningRate, MaxGradNorm, Params, constant
from paceline.spec.sections import Importable

VARIANTS: dict[str, dict[str, Any]] = {
    "grpo": {},
    "dr_grpo": {"advantage": "centred", "average": "constant"},
    "dapo": {"average": "token", "clip_high": 0.28, "drop_zero_variance": True},
    "rloo": {"advantage": "leave_one_out", "average": "constant", "ratio": "sequence_product"},
    "gspo": {"ratio": "sequence_mean", "clip_low": 3e-4, "clip_high": 4e-4},
}


class GRPOParams(Params):
    algorithm = "grpo"

    learning_rate: LearningRate = constant(1e-6)
    max_grad_norm: MaxGradNorm = 1.0
    prompts_per_step: PositiveCount = Field(8, le=65_536, description="Prompts in one step, each with its group.")
    group_size: PositiveCount = Field(8, gt=1, le=1024, description="Completions of each prompt.")
    max_new_tokens: PositiveCount = Field(256, le=1_000_000, description="The longest completion.")
    temperature: Positive = Field(1.0, description="Of sampling. Above 1 it is more random.")
    top_p: Positive = Field(1.0, le=1, description="Sample among the likeliest tokens that add up to this.")
    kl_coef: NonNegative = Field(0.0, description="Weight of the KL divergence from the starting model.")
    variant: Annotated[Literal["grpo", "dr_grpo", "dapo", "rloo", "gspo"], AnyCase] = Field(
        "grpo", description="Gives the next six settings their defaults."
    )
    advantage: Annotated[Literal["normalized", "centred", "leave_one_out"], AnyCase] = Field(
        "normalized", description="A reward less its group's mean: over their deviation, as it is, or without itself."
    )
    average: Annotated[Literal["sequence", "token", "constant"], AnyCase] = Field(
        "sequence", description="A token counts 1 over its completion's length, the mean length, or max_new_tokens."
    )
    ratio: Annotated[Literal["token", "sequence_mean", "sequence_product"], AnyCase] = Field(
        "token", description="Clip each token's probability ratio, or their geometric mean, or their product."
    )
    clip_low: NonNegative = Field(0.2, description="How far below 1 a ratio may go and still be pushed.")
    clip_high: NonNegative = Field(0.2, description="How far above 1 a ratio may go and still be pushed.")
    drop_zero_variance: bool = Field(False, description="Leave groups with equal rewards out of the averages too.")
    gradient_checkpointing: bool = Field(False, description="Save memory by running each layer twice.")
    micro_batch_tokens: PositiveCount = Field(2048, description="Tokens in one pass, unless the dispatch mode says.")

    @model_validator(mode="before")
    @classmethod
    def _variant_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return VARIANTS.get(str(data.get("variant")).strip().lower(), {}) | data

    @model_serializer(mode="wrap")
    def _leave_the_variant_in_charge(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out what the variant set, so that changing it in a resolved spec still changes the algorithm."""
        preset = {name: GRPOParams.model_fields[name].default for changes in VARIANTS.values() for name in changes}
        preset |= VARIANTS[self.variant]
        return {name: value for name, value in dump(self).items() if name not in preset or preset[name] != value}


class Dataset(Section):
    """A path alone may stand for the whole mapping."""

    path: Path = Field(description="A JSONL, JSON, Parquet or CSV file.")
    held_out: Path | None = Field(None, description="Prompts to evaluate on. Null: some are set aside from path.")
    prompt_column: str = Field("prompt", description="The column with the text or the chat messages.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str | Path) else data


class Reward(Importable):
    """Something that scores completions."""

    id: str = Field(
        min_length=1,
        max_length=500,
        description="A built-in reward, or your own as module:function.",
        examples=["exact_match", "numeric_answer", "regex", "length"],
    )
    weight: Number = Field(1.0, description="Its scores are multiplied by this.")


class Lora(Section):
    rank: PositiveCount = Field(16, le=4096, description="The inner width of each adapter.")
    alpha: PositiveCount = Field(32, description="Adapters are scaled by alpha / rank.")
    modules: Annotated[list[str] | None, OneOrMore] = Field(None, description="Null: every linear layer but the head.")


class HeldOutEvaluation(Section):
    every_steps: PositiveCount | None = Field(None, description="Steps between greedy evaluations. Null: none.")
    prompts: PositiveCount = Field(64, description="The most held-out prompts to use.")
