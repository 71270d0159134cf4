"""What a run tells its watchers. Every event dumps to strict JSON: a NaN or an infinity becomes null."""

import math
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

Metric = Annotated[float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)]


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Phase(BaseModel):
    """What the run does from now on."""

    name: Literal["starting", "compiling", "training"]


class Notice(BaseModel):
    """A sentence for the user, such as that a worker was replaced."""

    message: str


class Report(BaseModel):
    """Progress after a fixed count of work. `seq` counts from 1, and goes on from its checkpoint in a resumed run."""

    seq: int
    iteration: int
    env_steps: int
    updates: int
    seconds: float
    metrics: dict[str, Metric]


class Histogram(BaseModel):
    edges: list[float]
    counts: list[int]


class MiddlewareStats(BaseModel):
    """One stage of the buffer. The counts are of rows, and all but `drawable` are since the start."""

    name: str
    rule: str = Field(description="What the stage does with its settings, as a sentence.")
    admitted: int = Field(description="Rows that came in through it.")
    evicted: int = Field(description="Rows that it removed.")
    drawable: int = Field(description="Rows now in the buffer that it lets a draw choose from.")
    stats: dict[str, Metric] = Field(description="Figures of its own, such as beta.")


class TopRow(BaseModel):
    """One of the rows of the highest priority."""

    index: int
    priority: float
    age: int = Field(description="Rows pushed after it.")
    use_count: int
    columns: dict[str, str] = Field(description="Short text for each: the numbers, or a large array's shape and range.")


class BufferStats(BaseModel):
    """The replay buffer as it stood at report `seq`. The other fields are those of `Buffer.stats()`."""

    seq: int
    size: int
    capacity: int
    fill: float
    bytes: int
    pushed: int
    sampled: int
    push_rate: float
    sample_rate: float
    samples_per_insert: float
    dropped_updates: int
    evictions: dict[str, int]
    histograms: dict[str, Histogram]
    middleware: list[MiddlewareStats] = Field(description="Outermost first.")
    top_rows: list[TopRow] = Field(description="Highest priority first. Empty until any row has one of its own.")


class SampleGroup(BaseModel):
    prompt: str
    completions: list[str]
    rewards: list[Metric]
    advantages: list[Metric]
    held_out: bool


class Samples(BaseModel):
    """Some of what a language model generated for report `seq`."""

    seq: int
    groups: list[SampleGroup]


class Checkpoint(BaseModel):
    """A checkpoint is complete on disk. It holds the work of the reports up to `seq`."""

    name: str
    seq: int
    iteration: int
    env_steps: int


class Result(BaseModel):
    """How a run ended. `reason` names the cause of a failure, followed by its traceback if it has one."""

    status: Status
    reason: str = ""
    iterations: int = 0
    env_steps: int = 0
    updates: int = 0
    train_seconds: float = 0.0
    compiled: bool = False
    weights_sha256: str = ""
    metrics: dict[str, Metric] = {}
    reproducible: bool = True
    """Whether the seed alone fixes these weights, however often the run was stopped. If not, `notices` says why."""
    notices: list[str] = []


Event = Phase | Notice | Report | BufferStats | Samples | Checkpoint | Result
