"""An env that is slow in one process alone, as on a machine with other work."""

import os
import time
from pathlib import Path

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


class Straggling(CartPoleEnv):
    """The first process to step it writes its id to the file `note`, and from then on is the slow one."""

    def __init__(self, note):
        super().__init__()
        self.note, self.slow = Path(note), None

    def step(self, action):
        if self.slow is None:
            with self.note.open("a") as note:
                note.write(f"{os.getpid()}\n")
            self.slow = self.note.read_text().split()[0] == str(os.getpid())
        if self.slow:
            time.sleep(0.005)
        return super().step(action)


gymnasium.register("Straggling-v0", Straggling)
