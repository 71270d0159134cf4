"""A network of one's own: residual blocks with layer normalisation, ahead of the actor and of the critic."""

from torch import nn


class Residual(nn.Module):
    def __init__(self, shape, width=64, blocks=2):
        super().__init__()
        self.embed = nn.Linear(shape[0], width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(blocks)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, observations):
        features = self.embed(observations)
        for block in self.blocks:
            features = features + block(features)
        return self.norm(features)
