"""Compiled steps on disk, under two keys.

A package is stored under a hash of its traced graph, so that every spec with the same graph shares it. Tracing takes
seconds, though, so a small file maps a hash of the code, the settings and the shapes to that graph's hash.
"""

import hashlib
import json
import os
import platform
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import platformdirs
import torch
from filelock import FileLock
from torch import Tensor

_PACKAGE = Path(__file__).parent.parent
_TRACED_CODE = ("compile", "envs", "learners", "nets", "ops")


def cache_folder() -> Path:
    return Path(os.environ.get("PACELINE_CACHE_DIR") or platformdirs.user_cache_path("paceline")) / "steps"


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@cache
def _code(*packages: str) -> str:
    return _digest([path.read_text("utf-8") for name in packages for path in sorted((_PACKAGE / name).glob("*.py"))])


def _target(inputs: Sequence[Tensor]) -> list[object]:
    """Return what a package is specialised to, apart from its graph."""
    # Packages are built for this very processor, and a home folder may be shared between machines.
    processor = sorted((key, value) for key, value in torch.cpu.get_capabilities().items() if "num_" not in key)
    shapes = [(tuple(tensor.shape), str(tensor.dtype)) for tensor in inputs]
    return [torch.__version__, platform.system(), processor, torch.get_num_threads(), shapes]


def _load(package: Path) -> Callable[[list[Tensor]], object]:
    # Not through torch._inductor, which takes over a second to import.
    return torch._C._aoti.AOTIModelPackageLoader(str(package), "model", True, 1, -1).run


def compiled(
    function: Callable[..., Tensor], inputs: Sequence[Tensor], identity: object
) -> Callable[[list[Tensor]], object]:
    """Return `function` compiled for inputs like these, which it takes as one list. They are left unchanged."""
    folder, target = cache_folder(), _target(inputs)
    pointer = folder / f"{_digest(_code(*_TRACED_CODE), identity, target)}.txt"
    try:
        return _load(folder / pointer.read_text())
    except (OSError, RuntimeError):  # Never built, or damaged since.
        pass

    from paceline.compile import tracing

    graph = tracing.trace(function, inputs)
    package = folder / f"{_digest(tracing.fingerprint(graph), target)}.pt2"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(package.with_suffix(".lock")):  # The runs of a sweep wait for one compile.
        try:
            run = _load(package)
        except RuntimeError:
            partial = package.with_suffix(".partial.pt2")
            tracing.build(graph, inputs, partial)
            run = _load(partial.replace(package))
        pointer.write_text(package.name)
    return run
