"""The checkpoints in a run's folder, for those who do not load them. This needs neither torch nor Gymnasium."""

import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

from paceline.spec.events import Checkpoint

CHECKPOINTS, REPORTS, SAMPLES = "checkpoints", "reports.jsonl", "samples.jsonl"
LABEL, BUFFER = "checkpoint.json", "buffer.safetensors"


class SavedCheckpoint(Checkpoint):
    bytes: int
    has_buffer: bool


def checkpoint_names(run_folder: Path) -> list[str]:
    """Return the names of the complete checkpoints, oldest first."""
    return sorted((path.name for path in (run_folder / CHECKPOINTS).glob("*") if path.name.isdecimal()), key=int)


def list_checkpoints(run_folder: Path) -> list[SavedCheckpoint]:
    """Describe the complete checkpoints, oldest first."""
    found = []
    for folder in (run_folder / CHECKPOINTS / name for name in checkpoint_names(run_folder)):
        with suppress(FileNotFoundError):  # The run has just deleted it.
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            label = Checkpoint.model_validate_json((folder / LABEL).read_bytes())
            found.append(SavedCheckpoint(**dict(label), bytes=size, has_buffer=(folder / BUFFER).exists()))
    return found


def branch(run_folder: Path, checkpoint: Checkpoint, target: Path) -> None:
    """Make `target` the folder of a run that has come as far as `checkpoint`. Raise OSError if that is gone.

    A checkpoint's files never change, so the two share them as hard links, and either may delete its own.
    """
    shutil.rmtree(target, ignore_errors=True)
    inside = Path(CHECKPOINTS, checkpoint.name)
    shutil.copytree(run_folder / inside, target / inside, copy_function=os.link)
    for name in (REPORTS, SAMPLES):
        if (run_folder / name).exists():
            with (run_folder / name).open("rb") as lines, (target / name).open("wb") as copy:
                copy.writelines(itertools.islice(lines, checkpoint.seq))
