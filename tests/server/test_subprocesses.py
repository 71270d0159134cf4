"""A check, an export or a video leaves no process behind."""

import subprocess
import sys

from paceline_server.subprocesses import run_module
from tests.server.live import eventually, is_gone, noted_process

STARTS_A_CHILD = """
import pathlib, subprocess, sys
child = subprocess.Popen(["sleep", "600"])
pathlib.Path("pid").write_text(str(child.pid))
if sys.stdin.read() == "hang":
    child.wait()
print("answer")
sys.exit("last words")
"""


def test_a_module_gives_its_answer_and_its_last_words(tmp_path, monkeypatch):
    (tmp_path / "awkward.py").write_text(STARTS_A_CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert run_module(["awkward"], tmp_path, 60) == (1, b"answer\n", "last words")


def test_a_module_that_hangs_does_not_outlive_a_killed_server(tmp_path, monkeypatch):
    (tmp_path / "awkward.py").write_text(STARTS_A_CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    script = "from paceline_server.subprocesses import run_module; run_module(['awkward'], '.', 600, b'hang')"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as server:
        try:
            child = noted_process(tmp_path / "pid")
            left = [child, child.parent()]
        finally:
            server.kill()
    assert eventually(lambda: all(map(is_gone, left)))
