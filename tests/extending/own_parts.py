"""Parts for the tests to name in `code`."""

import torch

from paceline.learners.policy_gradient import PolicyGradientLearner
from paceline.loops.feeds.rollouts import OnePass
from paceline.nets.models import QNetwork


class Mixed(torch.nn.Module):
    """Takes a vector and an image, and has a random constant, dropout, and a weight that it never uses."""

    def __init__(self, vector, image):
        super().__init__()
        self.register_buffer("projection", torch.randn(vector[0] + image[0], 4))
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(4, 4))
        self.unused = torch.nn.Linear(2, 2)

    def forward(self, vector, image):
        return self.layers(torch.cat([vector, image.mean((2, 3))], 1) @ self.projection)


class Unbatched(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()

    def forward(self, x):
        return x.sum()


class Stubborn(QNetwork):
    def __init__(self, spec, spaces, action):
        super().__init__(spec, spaces)
        self.action = action

    def act(self, w, features, noise):
        return super().act(w, features, noise) * 0 + self.action


class Repeating(OnePass):
    def __init__(self, spec, updater, rng, times):
        super().__init__(spec, updater, rng)
        self.times = times

    def learn(self, batch):
        for _ in range(self.times):
            super().learn(batch)


class Marked(PolicyGradientLearner):
    def loss(self, state, batch, w):
        loss = super().loss(state, batch, w)
        return loss._replace(sums=loss.sums | {"policy/mark": 7 * batch["share"].sum()})
