import subprocess

import pytest

from benchmarks.served import PACELINE


@pytest.fixture
def paceline_command(tmp_path):
    def run(*arguments):
        command = [PACELINE, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    return run
