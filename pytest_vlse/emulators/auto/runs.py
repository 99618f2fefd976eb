"""The runs that members are fitted to."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.core.arrays import Array


class Runs(NamedTuple):
    """Inputs (n, d) and outputs (n,), all in [0, 1]. A row may be the mean of repeated runs."""

    x: Array
    y: Array
    counts: Array  # How many runs each row stands for.
    squares: Array  # Their sum of squares about their mean.
    # The variance of one run's noise, up to a factor. Without it, a member's noise is constant
    # after its output warp, and proportional to its amplitude.
    noise_shape: Array | None = None
    # With a noise shape, an earlier fit's estimate of each row's mean. An output warp is linearized
    # there, as in a generalized linear model, since warping the noise too would bias the mean.
    fitted: Array | None = None

    @classmethod
    def single(cls, x: Array, y: Array) -> "Runs":
        """One row for each run."""
        return cls(x, y, np.ones(len(y)), np.zeros(len(y)))

    @classmethod
    def averaged(cls, x: Array, y: Array, sites: NDArray[np.intp]) -> "Runs":
        """One row for each site. `sites` numbers them from 0, and has an entry for each run."""
        _, first_rows, counts = np.unique(sites, return_index=True, return_counts=True)
        means = np.bincount(sites, y) / counts
        squares = np.bincount(sites, (y - means[sites]) ** 2)
        return cls(x[first_rows], means, counts.astype(float), np.asarray(squares, float))

    def take(self, rows: NDArray[Any] | slice) -> "Runs":
        return Runs._make(None if values is None else values[rows] for values in self)

    def for_warping(self) -> Array:
        """Three rows: where a warp is evaluated, where its slope is, and the rest of the output."""
        if self.fitted is None:
            return np.array([self.y, _untied(self.y), np.zeros(len(self.y))])
        fitted = self.fitted.clip(0, 1)
        return np.array([fitted, _untied(fitted), self.y - fitted])

    def rescaled(self) -> tuple["Runs", float, float]:
        """The runs with outputs that span [0, 1], and what was taken off and then divided by."""
        low, span = float(self.y.min()), float(np.ptp(self.y)) or 1.0
        return self._replace(y=(self.y - low) / span, squares=self.squares / span / span), low, span


def _untied(outputs: Array) -> Array:
    """The outputs, with those that tie at an extreme moved halfway to the next value.

    An output warp's slope is taken at these. At a tie itself, a steep warp would make the runs
    arbitrarily likely.
    """
    y = np.sort(outputs)
    low, high = y[0], y[-1]
    if low == high or (y[1] > low and y[-2] < high):
        return outputs
    return outputs.clip(
        (low + y[y > low][0]) / 2 if y[1] == low else low,
        (high + y[y < high][-1]) / 2 if y[-2] == high else high,
    )
