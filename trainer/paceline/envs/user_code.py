"""Importing the Python files that a spec names."""

import atexit
import importlib.util
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from paceline.spec.sections import Custom

Sources = dict[Path, bytes]


class _Loaded:
    """The one set of users' files that this process holds. Two sets may well have modules and env ids in common."""

    sources: Sources = {}
    modules: set[str] = set()
    folders: list[str] = []


def _forget() -> None:
    for name in _Loaded.modules:
        sys.modules.pop(name, None)
    sys.path[:] = [entry for entry in sys.path if entry not in _Loaded.folders]
    _Loaded.sources, _Loaded.modules, _Loaded.folders = {}, set(), []
    importlib.invalidate_caches()


def _on_this_machine(sources: Sources) -> Sources:
    if all(path.is_file() for path in sources):
        return sources
    folder = Path(tempfile.mkdtemp(prefix="paceline-code-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for path, source in sources.items():
        (folder / path.name).write_bytes(source)
    return {folder / path.name: source for path, source in sources.items()}


def _run(path: Path, source: bytes) -> None:
    """Run a file as the module of its own name, unless a library has that name: random.py must not replace one."""
    if path.stem in _Loaded.modules and path.stem in sys.modules:  # Another of the files has imported it.
        return
    module_spec = importlib.util.spec_from_file_location(path.stem, path)
    if module_spec is None:
        raise ImportError(f"{path.name} is not a Python file.")
    module = importlib.util.module_from_spec(module_spec)
    owner = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if owner is None or Path(owner.origin or "").resolve() == path:
        sys.modules[path.stem] = module
        _Loaded.modules.add(path.stem)
    elif f"{path.stem}:".encode() in source:
        raise ImportError(f"another module is already called {path.stem}, so this file needs another name.")
    exec(compile(source, path, "exec"), module.__dict__)


def import_code(sources: Sources) -> None:
    """Run these files, unless they are the last ones that were. They need not exist on this machine."""
    if not sources or sources == _Loaded.sources:
        return
    _forget()
    for path, source in _on_this_machine(sources).items():
        if (folder := str(path.parent)) not in sys.path:  # So that the files can import their neighbours.
            sys.path.append(folder)
            _Loaded.folders.append(folder)
        before = set(sys.modules)
        try:
            _run(path, source)
        finally:
            for name in sys.modules.keys() - before:
                file, top = Path(getattr(sys.modules[name], "__file__", None) or ""), name.partition(".")[0]
                if file == path.parent / f"{top}.py" or file.is_relative_to(path.parent / top):
                    _Loaded.modules.add(name)
    _Loaded.sources = dict(sources)


def imported_code() -> Sources:
    """Return the files that this process holds, for a worker to import in its turn."""
    return _Loaded.sources


def find(custom: Custom) -> Any:
    """Return what a spec names as module:Name. The spec's `code` must have been imported."""
    module, _, name = custom.id.partition(":")
    return getattr(importlib.import_module(module), name)


def build(custom: Custom, *args: Any) -> Any:
    return find(custom)(*args, **custom.kwargs)


def builder(custom: Custom | None, default: Callable[..., Any]) -> Callable[..., Any]:
    """Return what builds the user's part, or else `default`. It can travel to a worker ahead of the user's code."""
    return partial(build, custom) if custom else default


def read_code(paths: list[Path]) -> Sources:
    return {path.resolve(): path.read_bytes() for path in paths}
