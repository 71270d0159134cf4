"""Mean and variance that can be merged across batches and workers, and stay exact at large offsets."""

from typing import Any, NamedTuple

import numpy as np


class Moments(NamedTuple):
    rows: int = 0
    mean: Any = 0.0
    squares: Any = 0.0
    """The sum of squared differences from the mean."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        """Return the moments along the first axis."""
        columns = np.ascontiguousarray(values.T, np.float64)
        mean = columns.sum(-1) / len(values)
        deviations = columns - mean[..., None]
        return cls(len(values), mean, np.vecdot(deviations, deviations))

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of rows together (Chan et al. 1979)."""
        rows, shift = self.rows + other.rows, other.mean - self.mean
        squares = self.squares + other.squares + shift * shift * (self.rows * other.rows / rows)
        return Moments(rows, self.mean + shift * (other.rows / rows), squares)

    @property
    def variance(self) -> Any:
        return self.squares / self.rows
