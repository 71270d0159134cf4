"""A spec made ready to send: the files that it names are collected, and listed by their names alone.

The spec is not checked here. The server does that, against its own envs and version.
"""

import ast
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from paceline.spec import SpecError
from paceline.spec.documents import read_file, with_values

SpecSource = Mapping[str, Any] | str | os.PathLike[str]


class Parcel:
    def __init__(self, spec: SpecSource, overrides: Mapping[str, Any] | None = None) -> None:
        if isinstance(spec, Mapping):
            document, self._folder = dict(spec), Path.cwd()
        else:
            document, self._folder = read_file(path := Path(spec).expanduser()), path.parent
        self.code: dict[str, Path] = {}
        self.datasets: dict[str, Path] = {}
        self.document = self._packed(with_values(document, overrides or {}))

    def text(self) -> bytes:
        return json.dumps(self.document, default=lambda value: getattr(value, "tolist", value.__str__)()).encode()

    def _packed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Pack a spec, or its sweep, whose keys are dotted and whose values are the same but listed."""
        packers = {"code": self._add_code, "dataset": self._add_dataset, "model": self._locate_model}
        packed = dict(settings)
        for key, value in settings.items():
            section, _, inner = str(key).lower().partition(".")
            if section == "sweep" and isinstance(value, Mapping):
                packed[key] = self._packed(value)
            elif section in packers and inner != "prompt_column":
                packed[key] = _with_paths(value, packers[section])
        return packed

    def _file(self, key: str, text: str) -> Path:
        path = self._folder / os.path.expanduser(text)  # noqa: PTH111
        if not os.path.isfile(path):  # noqa: PTH113
            raise SpecError.at(key, f"there is no file {path}.")
        return path.resolve()

    def _add_code(self, text: str) -> str:
        path = self._file("code", text)
        if path.name not in self.code:
            self.code[path.name] = path
            for neighbour in _imported_neighbours(path):
                self._add_code(str(neighbour))
        elif self.code[path.name] != path:
            raise SpecError.at("code", f"{self.code[path.name]} and {path} have one name, and would be one module.")
        return path.name

    def _add_dataset(self, text: str) -> str:
        # The suffix names the format, and a link may lead to a file that has none.
        path, given = self._file("dataset", text), Path(text)
        name = re.sub(r"[^\w-]", "_", given.stem, flags=re.ASCII).strip("-")[:60] + given.suffix
        while self.datasets.setdefault(name, path) != path:
            name = f"_{name}"
        return name

    def _locate_model(self, text: str) -> str:
        """A model is not uploaded, but a server on this machine can read its folder."""
        path = self._folder / os.path.expanduser(text)  # noqa: PTH111
        return str(path.resolve()) if text and os.path.isdir(path) else text  # noqa: PTH112


def _with_paths(value: Any, pack: Callable[[str], str]) -> Any:
    if isinstance(value, str | os.PathLike):
        return pack(os.fspath(value))
    if isinstance(value, list | tuple):
        return [_with_paths(item, pack) for item in value]
    if isinstance(value, Mapping):
        paths = ("path", "held_out", "choice")
        return {key: _with_paths(item, pack) if str(key).lower() in paths else item for key, item in value.items()}
    return value


def _imported_neighbours(file: Path) -> Iterator[Path]:
    """Yield the files beside this one that it imports, as it could in a local run."""
    modules = []
    with suppress(SyntaxError, ValueError):  # The server reports it, with its line.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                modules.append(node.module)
    return filter(Path.is_file, (file.with_name(f"{module}.py") for module in modules))
