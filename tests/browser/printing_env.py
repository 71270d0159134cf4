"""An env that prints as a user's might. A test uploads this file."""

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


class Printing(CartPoleEnv):
    def __init__(self, render_mode=None):
        super().__init__()
        print("\x1b[32m<script>alert(1)</script>\x1b[0m\nloading 1%\rloading 100%", flush=True)

    def step(self, action):
        raise RuntimeError("the pole <b>snapped</b>")


gymnasium.register("Printing-v0", entry_point=Printing)
