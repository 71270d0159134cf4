"""The one folder that holds everything a server knows."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from paceline.discovery import DATA_DIR_VARIABLE, find_data_dir


@dataclass(frozen=True)
class DataFolder:
    root: Path

    @classmethod
    def find(cls, path: Path | None = None) -> Self:
        """Return the folder at `path`, or else the one the environment names, or else the user's own."""
        return cls(find_data_dir(path))

    @property
    def database(self) -> Path:
        return self.root / "paceline.sqlite3"

    @property
    def broker(self) -> Path:
        return self.root / "broker"

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def ray(self) -> Path:
        return self.root / "ray"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def url(self) -> Path:
        """The file that says where the server last listened."""
        return self.root / "url"

    def create(self) -> None:
        """Make what is missing. Each part is private itself, because the root may be a folder that others can read."""
        for folder in (self.root, self.broker, self.datasets, self.logs, self.ray, self.runs):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.database.exists():
            self.database.touch(mode=0o600)

    def select(self) -> None:
        """Make this the folder that Django's settings find, in this process and its children."""
        os.environ |= {DATA_DIR_VARIABLE: str(self.root), "DJANGO_SETTINGS_MODULE": "paceline_server.settings"}

    def secret_key(self) -> str:
        """Return Django's secret key, which is generated on first use."""
        file = self.root / "secret_key"
        with FileLock(self.root / "secret_key.lock"):
            if not file.exists() or not file.read_text():
                file.touch(mode=0o600)
                file.write_text(secrets.token_urlsafe(50))
            return file.read_text()
