"""Reads a submission from a request, and checks that the files which its spec names came with it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

from django.conf import settings
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from paceline.spec import AnySpec, LanguageSpec, Problem, SpecError, read_document
from paceline.spec.documents import MAX_BYTES
from paceline_server.experiments.models import Experiment

CODE_NAME = re.compile(r"\w[\w.-]{0,99}\.py", re.ASCII)
DATASET_NAME = re.compile(r"\w[\w ().-]{0,99}\.(jsonl|json|parquet|csv|tsv)", re.ASCII | re.IGNORECASE)


class SpecParser(BaseParser):
    """Takes a body of any type for the spec's text. JSON is YAML too, and one reader holds both to the same limits."""

    media_type = "*/*"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> dict[str, Any]:
        return {"spec": stream.read(MAX_BYTES + 1)}


@dataclass(frozen=True)
class Uploads:
    """The files that came with a spec, by name."""

    code: dict[str, bytes] = field(default_factory=dict)
    datasets: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        """Return those that an experiment was submitted with."""
        return cls(experiment.code(), {path.name: path.read_bytes() for path in experiment.dataset_folder.glob("*")})

    def check(self, runs: list[AnySpec]) -> None:
        """Raise `SpecError` unless the files are plainly named, and the runs name no others."""
        problems = [
            Problem(key, f"{name!r} is not a plain {kind}.")
            for key, files, pattern, kind in (
                ("code", self.code, CODE_NAME, "Python file name, such as my_env.py"),
                ("dataset", self.datasets, DATASET_NAME, "name that ends in .jsonl, .json, .parquet, .csv or .tsv"),
            )
            for name in files
            if not pattern.fullmatch(name)
        ]
        if sum(map(len, self.code.values())) > (limit := settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            problems.append(Problem("code", f"the files are larger than {limit // 2**20} MiB together."))
        problems += [
            Problem(key, f"{name} was not uploaded. Send each file with the spec, and list it by its name alone.")
            for key, name in sorted({named for run in runs for named in _named_files(run)})
            if name not in (self.code if key == "code" else self.datasets)
        ]
        if problems:
            raise SpecError(*problems)


def _named_files(spec: AnySpec) -> list[tuple[str, str]]:
    """Return each file that the spec names, after the field that does."""
    named = [("code", str(path)) for path in spec.code]
    if isinstance(spec, LanguageSpec):
        named += [(f"dataset.{key}", str(path)) for key, path in spec.dataset if isinstance(path, Path)]
    return named


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_submission(request: Request) -> tuple[dict[str, Any], Uploads]:
    """Return the spec's document and the files that came with it."""
    text = request.data.get("spec", "")  # type: ignore[union-attr]
    document = read_document(text if isinstance(text, str | bytes) else text.read(MAX_BYTES + 1))
    return document, Uploads(_read_files(request, "code"), _read_files(request, "dataset"))


def _read_files(request: Request, key: str) -> dict[str, bytes]:
    files = request.FILES.getlist(key)
    contents = {str(file.name): file.read() for file in files}
    if len(contents) < len(files):
        raise SpecError.at(key, "two uploaded files have the same name.")
    return contents
