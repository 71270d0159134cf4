"""What a spec may not ask for unless its owner may run code on the server."""

import re

from django.conf import settings

from paceline.spec import AnySpec, LanguageSpec, Problem, Spec, SpecError
from paceline_server.experiments.uploads import Uploads

PATH_MARK = re.compile(r"[./\\:~]")
HUB_ID = re.compile(r"([^\W_][\w.-]{0,95}/)?[^\W_][\w.-]{0,95}", re.ASCII)
ASK = "Ask an admin for the permission to run your own code."


class CodeNotAllowed(SpecError):
    """The spec would import something or read a file, and this account may not have that done."""


def check_harmless(runs: list[AnySpec], uploads: Uploads) -> None:
    """Raise `CodeNotAllowed` if a run would import something, or read a file that was not uploaded."""
    if uploads.code or any(run.code for run in runs):
        raise CodeNotAllowed.at("code", f"these files would run on the server. {ASK}")
    for run in runs:
        if references := run.module_references():
            raise CodeNotAllowed(
                *(Problem(path, f"{name[:100]!r} would run code on the server. {ASK}") for path, name in references)
            )
        if isinstance(run, LanguageSpec):
            _check_language(run, uploads)
        else:
            _check_env(run)


def _check_language(run: LanguageSpec, uploads: Uploads) -> None:
    # transformers tries an id as a path first. The check works among the uploads, and trainers in the logs' folder.
    model = run.model
    if not HUB_ID.fullmatch(model) or model in uploads.datasets or (settings.DATA_FOLDER.logs / model).exists():
        raise CodeNotAllowed.at("model", f"is not a Hugging Face id, and may name a folder on the server. {ASK}")


def _check_env(run: Spec) -> None:
    for name, value in run.env.kwargs.items():
        if _may_name_a_file(value):
            raise CodeNotAllowed.at(
                f"env.kwargs.{name}", f"text with a dot, slash, colon or tilde may name a file on the server. {ASK}"
            )


def _may_name_a_file(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_may_name_a_file, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(_may_name_a_file, value))
    return isinstance(value, str) and bool(PATH_MARK.search(value))
