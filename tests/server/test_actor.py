"""The trainer's side of the protocol, without Ray in between."""

import subprocess
import sys

from benchmarks.served import eventually
from paceline.spec.events import Checkpoint, Result
from paceline_server.experiments.actor import Assignment, Trainer
from tests.server.live import ENDLESS, SHORT


def test_events_are_kept_until_stored_and_a_checkpoint_holds_the_run(tmp_path):
    trainer = Trainer(lease_seconds=10**6)
    assert trainer.poll(0, interrupt=False) is None
    trainer.start(Assignment(SHORT | {"checkpoint": {"every_seconds": 0}}, {}, tmp_path))

    def batch_after(stored):
        events = trainer.poll(stored, interrupt=False)
        return events if events and isinstance(events[-1], Checkpoint | Result) else None

    stored, batch = 0, eventually(lambda: batch_after(0))
    while not isinstance(batch[-1], Result):
        assert trainer.poll(stored, interrupt=False) == batch
        assert sum(isinstance(event, Checkpoint) for event in batch) == 1
        stored += len(batch)
        batch = eventually(lambda stored=stored: batch_after(stored))
    assert stored > 0
    assert batch[-1].status == "succeeded"


def test_a_trainer_that_nobody_polls_exits(tmp_path):
    script = f"""
import pathlib, threading
from paceline_server.experiments.actor import Assignment, Trainer
Trainer(lease_seconds=0.1).start(Assignment({ENDLESS!r}, {{}}, pathlib.Path({str(tmp_path)!r})))
threading.Event().wait()
"""
    trainer = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert trainer.returncode == 1
    assert "Nobody has polled this trainer for 0.1 s, so it exits." in trainer.stderr
