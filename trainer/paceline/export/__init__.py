"""A policy as a file that runs without Paceline: ONNX, or a `torch.export` program."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from paceline.policy import Policy

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from paceline.export.module import PolicyModule

SUFFIXES = (".onnx", ".pt2")
_OPSET = 18
"""The oldest that torch's exporter writes directly, so that the most runtimes can read it."""


class CannotExport(ValueError):
    """A user's own network does something that the format cannot hold."""


def export_policy(policy: Policy, path: str | os.PathLike[str]) -> Path:
    """Write the greedy policy in the format that the suffix names, `.onnx` or `.pt2`, and return the file's path."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{file} should end in {' or '.join(SUFFIXES)}, which names the format.")

    from paceline.export.module import PolicyModule  # Only now, because it imports torch.

    module = PolicyModule(policy)
    try:
        with _quiet():
            program = module.trace()
            content = _as_onnx(program, module) if file.suffix.lower() == ".onnx" else _as_archive(program)
    except Exception as error:  # torch has many kinds, with no common base.
        if not policy.spec.custom_networks:
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise CannotExport(
            f"This network cannot be exported. It may not branch on values or on the batch's size. torch says: {cause}"
        ) from error
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


def _as_archive(program: "ExportedProgram") -> bytes:
    import torch

    torch.export.save(program, archive := io.BytesIO())
    return archive.getvalue()


def _as_onnx(program: "ExportedProgram", module: "PolicyModule") -> bytes:
    import torch

    converted = torch.onnx.export(
        program,
        input_names=module.input_names,
        output_names=module.output_names,
        opset_version=_OPSET,
        verbose=False,
    )
    assert converted is not None
    converted.rename_axes({str(converted.model.graph.inputs[0].shape[0]): "batch"})  # type: ignore[index]
    converted.model.metadata_props.update(module.description)
    for node in converted.model.graph:
        node.metadata_props.clear()
    return converted.model_proto.SerializeToString()


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporters' remarks on their own internals, such as that torchvision is not installed."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        logger.setLevel(level)
