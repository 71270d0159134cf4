"""What a diagnosis says."""

from typing import Any, Literal

from pydantic import BaseModel, Field

Code = Literal[
    "diverged",
    "diverging_q",
    "entropy_collapse",
    "useless_critic",
    "stale_data",
    "overused_data",
    "straggler",
    "no_signal",
    "truncated_completions",
]


class Diagnosis(BaseModel):
    code: Code
    title: str
    evidence: str = Field(description="What was seen, with the figures.")
    advice: str
    setting: str = Field(description="The dotted key of the spec to try first.")
    changes: dict[str, Any] = Field(description="A value to try for it, by dotted key. Empty if none is evident.")
    forkable: bool = Field(False, description="Whether there are changes, and a fork may make them.")
    metrics: list[str] = Field(description="The series that show it.")
    severity: Literal["warning", "critical"] = Field(description="Critical: the run is unlikely to recover.")
    since_seq: int = Field(description="The report from which it has held.")


class Diagnoses(BaseModel):
    next: None = Field(description="There is never a second page.")
    results: list[Diagnosis] = Field(description="What holds as of the newest report, the gravest first.")
