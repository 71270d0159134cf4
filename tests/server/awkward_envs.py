"""Envs that misbehave. Tests upload this file with a spec."""

import ctypes
import multiprocessing
import os
import sys
import time
from pathlib import Path

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


class Awkward(CartPoleEnv):
    """Does `trick` at its step number `at`, and writes its process id, or its child's, to the file `note`."""

    def __init__(self, trick="", at=1, note=None, render_mode=None):
        super().__init__()
        self.trick, self.at, self.note, self.steps = trick, at, note, 0

    def step(self, action):
        self.steps += 1
        if self.steps == self.at:
            pid = os.getpid()
            if self.trick == "fork":
                child = multiprocessing.Process(target=time.sleep, args=(600,))
                child.start()
                pid = child.pid
            if self.note:
                Path(self.note).write_text(str(pid))
            if self.trick == "raise":
                raise RuntimeError("the pole <b>snapped</b>")
            if self.trick == "print":
                print("to stdout: caf\u00e9")
                print("to stderr", file=sys.stderr)
                os.system("echo from a child")
            if self.trick == "crash":
                ctypes.string_at(0)  # A segmentation fault.
            if self.trick == "hang":
                sum(range(10**15))  # Never lets go of the GIL.
        return super().step(action)


gymnasium.register("Awkward-v0", entry_point=Awkward, max_episode_steps=500)
