"""The experiment spec and the events of a run. Nothing here imports torch, numpy or Ray."""

from paceline.spec.documents import read_document
from paceline.spec.errors import Problem, SpecError
from paceline.spec.events import Report, Result, Status
from paceline.spec.experiment import AnySpec, LanguageSpec, Spec, load_spec, parse_spec
from paceline.spec.schema import spec_schema

__all__ = [
    "AnySpec",
    "LanguageSpec",
    "Problem",
    "Report",
    "Result",
    "Spec",
    "SpecError",
    "Status",
    "load_spec",
    "parse_spec",
    "read_document",
    "spec_schema",
]
