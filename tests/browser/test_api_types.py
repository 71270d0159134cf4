import os
import subprocess
import sys
from pathlib import Path

import pytest

FRONTEND = Path(__file__).parents[2] / "frontend"


@pytest.mark.skipif(not (FRONTEND / "node_modules").exists(), reason="the frontend's packages are not installed")
def test_the_dashboards_types_match_the_api():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["npm", "run", "api-types", "--", "--check"]
    check = subprocess.run(command, cwd=FRONTEND, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert check.returncode == 0, f"Run `npm run api-types` in frontend/.\n{check.stderr}"
