"""How a user's commands find the server that the same user started: by a private file in its data folder."""

import hmac
import json
import os
from pathlib import Path
from typing import NamedTuple, Self

from platformdirs import user_data_path

DATA_DIR_VARIABLE = "PACELINE_DATA_DIR"
_FILE = "server.json"


def find_data_dir(path: str | os.PathLike[str] | None = None) -> Path:
    """Return the folder at `path`, or else the one the environment names, or else the user's own."""
    return Path(path or os.environ.get(DATA_DIR_VARIABLE) or user_data_path("paceline")).expanduser().resolve()


class LocalServer(NamedTuple):
    """Where a server listens, and a token that lasts until it stops."""

    url: str
    token: str

    @classmethod
    def read(cls, data_dir: Path) -> Self | None:
        try:
            return cls(**json.loads((data_dir / _FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, data_dir: Path) -> None:
        partial = data_dir / f"{_FILE}.partial"
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600, exist_ok=False)
        partial.write_text(json.dumps(self._asdict()))
        partial.replace(data_dir / _FILE)

    @staticmethod
    def remove(data_dir: Path) -> None:
        (data_dir / _FILE).unlink(missing_ok=True)

    def proof(self, challenge: str) -> str:
        """Return an answer that takes the token to compute, and does not give it away.

        A crash leaves the file behind and the port free for anybody, so a client asks for this before it sends a token.
        """
        return hmac.new(self.token.encode(), challenge.encode(errors="replace"), "sha256").hexdigest()
