"""The versions and hardware that a run trains on."""

import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil
import torch

_PACKAGES = ("paceline", "torch", "numpy", "gymnasium", "ray", "numba", "mujoco", "ale-py", "transformers", "peft")


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe_environment(device: str) -> dict[str, Any]:
    """Return this process's. A GPU is asked for its name only if the run uses it, because that takes memory on it."""
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    gpus = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count() if device == "cuda" else 0)]
    return {
        "versions": versions | ({"cuda": torch.version.cuda} if gpus else {}),
        "hardware": {
            "host": platform.node(),
            "system": f"{platform.system()} {platform.release()} {platform.machine()}",
            "cpu": _processor(),
            "cores": psutil.cpu_count(),
            "memory": psutil.virtual_memory().total,
            "device": device,
            "gpus": gpus,
        },
    }
