"""A little room that is kept back on the data folder's disk, so that the database can still record that it is full."""

import os
import shutil
from pathlib import Path

RESERVE_BYTES = 8 * 2**20


class DiskReserve:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "disk.reserve"

    def check(self) -> bool:
        """Return whether there is room for a run to start. If there is not, give up the reserve."""
        free, held = shutil.disk_usage(self._file.parent).free, self._file.exists()
        if free < RESERVE_BYTES * (1 if held else 3):
            self._file.unlink(missing_ok=True)
            return False
        if not held:
            self._file.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros would take no room on a disk that compresses.
        return True
