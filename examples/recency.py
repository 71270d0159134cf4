"""A middleware of one's own: some draws are from the newest rows only."""

from paceline.data.middleware import Middleware


class Recency(Middleware):
    def __init__(self, newest=1000, every=4):
        self.newest, self.every = newest, every

    def reset(self):
        self.draws = 0

    def narrow(self, draw):
        self.draws += 1
        if self.draws % self.every == 0:
            draw.keep(slice(-self.newest, None))

    def stats(self):
        return {"recent_draws": self.draws // self.every}

    def state_dict(self):
        return {"draws": self.draws}

    def load_state_dict(self, state):
        self.draws = state["draws"]
