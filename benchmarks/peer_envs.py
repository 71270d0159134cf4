"""Each set of peers gets a virtual environment of its own, so that none of their pins reach the project's."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
REQUIREMENTS = Path(__file__).parent / "peers"


def peer_python(name: str) -> Path:
    """Return the interpreter of the environment that `peers/NAME.txt` describes, building it if that changed.

    Packages in `peers/NAME.no-deps.txt` are installed without their own requirements.
    """
    folder = ROOT / ".peers" / name
    python = folder / "bin" / "python"
    lists = [(REQUIREMENTS / f"{name}.txt", []), (REQUIREMENTS / f"{name}.no-deps.txt", ["--no-deps"])]
    lists = [(path, flags) for path, flags in lists if path.exists()]
    wanted = "".join(path.read_text() for path, _ in lists)
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for path, flags in lists:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *flags, "-r", path], check=True)
        stamp.write_text(wanted)
    return python
