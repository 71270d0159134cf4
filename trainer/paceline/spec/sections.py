"""The sections of a spec that all algorithms share."""

import reprlib
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_serializer, model_validator
from pydantic_core import to_jsonable_python

from paceline.spec.fields import (
    AnyCase,
    Count,
    Fraction,
    Integer,
    NonNegative,
    Number,
    OneOrMore,
    Positive,
    PositiveCount,
    Section,
)


def _as_json(value: Any) -> Any:
    """Turn a Python caller's tuples and paths into what a spec can store."""
    return to_jsonable_python(value, fallback=lambda other: other.tolist() if hasattr(other, "tolist") else other)


class Importable(Section):
    """Something named by `id`. The id alone may stand for the whole mapping."""

    id: str = Field(min_length=1, max_length=500, description="As module:Class.")
    kwargs: Annotated[dict[str, JsonValue], BeforeValidator(_as_json)] = Field(
        {}, description="Keyword arguments for it."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_id(cls, data: Any) -> Any:
        return {"id": data.strip()} if isinstance(data, str) else data


class Custom(Importable):
    """A class or function of the user's own."""

    id: str = Field(max_length=500, description="As module:Name, where the module is in code or is installed.")

    @field_validator("id")
    @classmethod
    def _module_and_name(cls, value: str) -> str:
        module, _, name = value.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), name)):
            raise ValueError(f"should be module:Name, such as my_file:MyClass, got {reprlib.repr(value)}.")
        return value


class Env(Importable):
    id: str = Field(
        min_length=1, max_length=500, description="A Gymnasium id, or module:id to import the module that registers it."
    )
    wrappers: list[Importable] = Field([], max_length=32, description="Wrappers as module:Class, innermost first.")
    frame_stack: PositiveCount | None = Field(
        None, le=64, description="Observations to stack. Null: 4 for Atari games, else 1."
    )
    clip_rewards: bool | None = Field(None, description="Learn from the sign of each reward. Null: for Atari games.")


class Stop(Section):
    """The first condition that is met ends the run."""

    env_steps: PositiveCount | None = Field(None, description="Steps of all the envs together.")
    iterations: PositiveCount | None = Field(None, description="Rounds of collecting and learning.")
    seconds: Positive | None = Field(None, description="Seconds of training, without start-up and compiling.")
    episode_return: Number | None = Field(None, description="The mean return of the last 20 episodes.")


class Workers(Section):
    rollout: Count = Field(0, le=4096, description="Processes that step envs. 0: act in the learner's process.")
    learners: PositiveCount = Field(1, le=1024, description="Processes that share each batch, and add up gradients.")
    gpus_per_learner: Positive = Field(1.0, le=1, description="On a GPU: a whole one, or a fraction to share it.")
    timeout: Positive = Field(600.0, description="Seconds without an answer after which a worker is replaced.")

    def transport(self, device: str) -> str:
        """Return the device type whose backend carries gradients. NCCL cannot have two ranks on one GPU."""
        return device if self.gpus_per_learner == 1 else "cpu"


Widths = Annotated[list[Annotated[PositiveCount, Field(le=16_384)]], Field(max_length=16), OneOrMore]


class Network(Section):
    hidden: Widths = Field([64, 64], description="Widths of the hidden layers. Actor and critic each have their own.")
    critic_hidden: Widths | None = Field(None, description="Widths of the critic's hidden layers. Null: as hidden.")
    shared_hidden: Widths = Field(
        [], description="Widths of layers before those, which an on-policy algorithm's actor and critic share."
    )
    activation: Annotated[Literal["relu", "tanh", "silu", "identity"], AnyCase] = Field(
        "relu", description="The function after each hidden layer."
    )
    initialization: Annotated[Literal["uniform", "orthogonal"], AnyCase] = Field(
        "uniform", description="How weights start: as in torch, or orthogonal, with a policy that is almost uniform."
    )
    encoder: Custom | None = Field(
        None, description="Your own torch module, which turns observations into features. Null: the built-in one."
    )
    memory: Annotated[Literal["lstm"] | None, AnyCase] = Field(None, description="Makes the policy recurrent.")
    memory_size: PositiveCount = Field(64, le=4096, description="Width of the LSTM.")

    @property
    def critic(self) -> "Network":
        return self if self.critic_hidden is None else self.model_copy(update={"hidden": self.critic_hidden})


class Parts(Section):
    """Your own classes, in place of the algorithm's."""

    model: Custom | None = Field(None, description="Its networks, and how they choose actions.")
    learner: Custom | None = Field(None, description="Its losses.")
    feed: Custom | None = Field(None, description="What makes batches from rollouts, and says when to update.")


class Normalize(Section):
    observations: bool = Field(False, description="Scale observations by their running mean and deviation.")
    rewards: bool = Field(False, description="Scale rewards by the running deviation of the return.")


class Priority(Section):
    alpha: NonNegative = Field(0.6, description="0 draws uniformly, 1 in proportion to the TD error.")
    beta: Fraction = Field(0.4, description="First strength of the importance weights.")
    beta_steps: PositiveCount = Field(100_000, description="Draws over which beta rises to 1.")


class UseTimeCheck(Section):
    max_use: PositiveCount = Field(description="A row is evicted once it has been drawn this often.")


class StalenessCheck(Section):
    max_staleness: Count = Field(description="A row is evicted this many updates after its policy's.")


class SampleRangeView(Section):
    start: Integer | None = Field(None, description="First row to draw from, oldest first; negative from the newest.")
    end: Integer | None = Field(None, description="The row to stop before, counted likewise. Null: take them all.")


class Middleware(Section):
    """One stage of the buffer, as `{name: settings}` or just its name."""

    priority: Priority | None = Field(None, description="Draw rows with large TD errors more often.")
    use_time_check: UseTimeCheck | None = Field(None, description="Limit how often a row is drawn.")
    staleness_check: StalenessCheck | None = Field(None, description="Limit how old a row's policy may be.")
    sample_range_view: SampleRangeView | None = Field(None, description="Draw from a range of the rows only.")
    clone_object: Section | None = Field(None, description="Copy rows on their way in and out.")
    custom: Custom | None = Field(None, description="Your own middleware.")

    @model_validator(mode="before")
    @classmethod
    def _one_name(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"custom": data} if ":" in data else {data: {}}
        if not isinstance(data, dict):
            return data
        if len(data) != 1:
            raise ValueError(f"should name one middleware, got {len(data)}. Give each a list item of its own.")
        return {name: {} if settings is None else settings for name, settings in data.items()}

    @classmethod
    def word_unknown_key(cls, key: str) -> str:
        if key in ("group_sample", "padding"):
            return "reshapes groups of rows, but training draws single rows. Remove it."
        if ":" in key:
            return f"unknown key. Write your own middleware as custom: {{id: {key}, kwargs: {{...}}}}."
        return super().word_unknown_key(key)

    @property
    def name(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def settings(self) -> dict[str, Any]:
        return dict(getattr(self, self.name))

    @model_serializer
    def _dump(self) -> dict[str, Any]:
        return {self.name: self.settings}


class Buffer(Section):
    size: PositiveCount = Field(description="Env steps that the buffer holds.")
    middleware: Annotated[list[Middleware], OneOrMore] = Field([], description="Stages, outermost first.")

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        names = [stage.custom.id if stage.custom else stage.name for stage in self.middleware]
        if len(set(names)) < len(names):
            raise ValueError(f"middleware lists {max(names, key=names.count)} more than once.")
        return self

    @property
    def uses_per_row(self) -> int:
        """How often an algorithm that learns from recent rows draws each: `max_use`, or else once."""
        return min((stage.use_time_check.max_use for stage in self.middleware if stage.use_time_check), default=1)

    def customs(self) -> dict[str, Custom]:
        return {f"buffer.middleware.{i}": stage.custom for i, stage in enumerate(self.middleware) if stage.custom}

    def uses(self, name: str) -> bool:
        return any(stage.name == name for stage in self.middleware)


class Evaluation(Section):
    every_steps: PositiveCount | None = Field(None, description="Env steps between greedy evaluations. Null: none.")
    episodes: PositiveCount = Field(10, le=1000, description="Episodes in each evaluation.")
    max_episode_steps: PositiveCount = Field(30_000, description="Ends an evaluation episode that would go on.")


class Checkpoints(Section):
    every_seconds: NonNegative = Field(60.0, description="Seconds of training between checkpoints.")
    keep: PositiveCount = Field(3, description="How many of the newest stay on disk.")
