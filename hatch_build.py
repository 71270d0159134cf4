"""Builds the dashboard into a wheel, so that installing the wheel needs no Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class DashboardBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # A checkout builds its dashboard with `make setup`.
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError("Building the dashboard needs Node 20.19 or later, and npm is not on PATH.")
        frontend = Path(self.root, "frontend")
        subprocess.run([npm, "ci", "--no-audit", "--no-fund", "--prefer-offline"], cwd=frontend, check=True)
        subprocess.run([npm, "run", "build"], cwd=frontend, check=True)
