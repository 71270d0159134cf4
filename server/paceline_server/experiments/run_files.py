"""The files in a run's folder that may be downloaded. Users' code writes there too, so no link is trusted."""

import os
from contextlib import suppress
from io import BufferedReader
from pathlib import Path, PurePath

from paceline_server.text import storable

MAX_FILES = 10_000


def list_files(folder: Path) -> dict[str, int]:
    """Return each file's size by its path within the folder."""
    sizes: dict[str, int] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_shown, folders))
        for name in sorted(names):
            path = Path(parent, name).relative_to(folder).as_posix()
            with suppress(OSError):  # It was pruned just now, or is not one to show.
                sizes[path] = _locate(folder, path).stat().st_size
            if len(sizes) == MAX_FILES:
                return sizes
    return sizes


def open_file(folder: Path, path: str) -> BufferedReader:
    """Raise `OSError` unless it is a plain file in the folder. Once open, it can be read though it is pruned."""
    return _locate(folder, path).open("rb")


def _locate(folder: Path, path: str) -> Path:
    if path == storable(path) and all(map(_is_shown, PurePath(path).parts)):
        real = Path(os.path.realpath(folder / path, strict=True))
        if real.is_relative_to(folder.resolve()) and real.is_file():
            return real
    raise FileNotFoundError(path)


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "/")) and not name.endswith(".partial")
