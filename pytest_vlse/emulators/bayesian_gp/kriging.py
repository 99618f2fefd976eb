"""Ordinary kriging with a Gaussian correlation, for many values of its parameters in one call."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.algebra.lanes import WIDTH, load, plus_product, store, zeros
from pytest_vlse.emulators.panels import (
    TILE,
    correlate,
    empty_panels,
    factor_rows,
    factorize,
    inner,
    solve,
)

# Times n, added to the diagonal: about the least that keeps the Cholesky factor from failing.
_JITTER = 1e-14


class _Workspace(NamedTuple):
    points: Array  # The runs, stretched by sqrt(theta) and padded to whole tiles.
    stretch: Array
    factor: Array  # U, where R = U'U
    reciprocals: Array
    white: Array  # U'^-1 1 in lane 0, and U'^-1 (y - mean) in lane 1.
    probes: Array
    panel: Array
    sums: Array


class Kriging:
    """Distinct runs, of shapes (n, d) and (n,). Values of log theta come as k rows."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y = x, y

    def log_likelihood(self) -> Callable[[Array], Array]:
        """The log likelihood with the mean and variance integrated out; -inf if R is singular."""
        work = self._workspace()

        def evaluate(log_thetas: Array) -> Array:
            values = np.empty(len(log_thetas))
            _log_likelihoods(self.x, self.y, np.exp(log_thetas, order="C"), work, values)
            return values

        return evaluate

    def moments(self, log_thetas: Array, points: Array) -> tuple[Array, Array]:
        """The means, and the variances were sigma^2 the residual sum of squares: both (k, m)."""
        means, variances = np.empty((2, len(log_thetas), len(points)))
        thetas, columns = np.exp(log_thetas, order="C"), points.T.copy()
        _moments(self.x, self.y, thetas, columns, self._workspace(), means, variances)
        return means, variances

    def _workspace(self) -> _Workspace:
        n, d = self.x.shape
        rows = -(-n // TILE) * TILE
        # The rows of padding lie so far apart that they are correlated with nothing.
        points = np.repeat(1e100 * np.arange(rows), d).reshape(rows, d)
        return _Workspace(
            points,
            stretch=np.zeros(d),
            factor=empty_panels(factor_rows(rows)),
            reciprocals=np.zeros(rows),
            white=empty_panels(rows),
            probes=empty_panels(d),
            panel=empty_panels(rows),
            sums=empty_panels(3),
        )


@inner
def _condition(x: Array, y: Array, theta: Array, work: _Workspace) -> tuple[float, float, float]:
    """Fill the workspace. Returns 1'R^-1 1, the mean, and the residual sum of squares."""
    (n, d), rows, white = x.shape, len(work.points), work.white
    for k in range(d):
        work.stretch[k] = math.sqrt(theta[k])
    for i in range(n):
        for k in range(d):
            work.points[i, k] = x[i, k] * work.stretch[k]
    factorize(work.points, rows, _JITTER * n, work.factor, work.reciprocals, work.probes)
    for i in range(rows):
        white[i, 0], white[i, 1] = (1.0, y[i]) if i < n else (0.0, 0.0)
    solve(work.factor, work.reciprocals, white, 0, rows)
    precision = total = squares = 0.0
    for i in range(n):
        precision += white[i, 0] ** 2
        total += white[i, 0] * white[i, 1]
    mean = total / precision
    for i in range(n):
        white[i, 1] -= mean * white[i, 0]
        squares += white[i, 1] ** 2
    return precision, mean, squares


@compiled()
def _log_likelihoods(x: Array, y: Array, thetas: Array, work: _Workspace, out: Array) -> None:
    for row in range(len(thetas)):
        precision, _, squares = _condition(x, y, thetas[row], work)
        value = -(math.log(precision) + (len(y) - 1) * math.log(squares)) / 2
        for i in range(len(y)):
            value += math.log(work.reciprocals[i])
        out[row] = value if math.isfinite(value) else -math.inf


@compiled()
def _moments(
    x: Array, y: Array, thetas: Array, columns: Array, work: _Workspace, means: Array, out: Array
) -> None:
    (d, m), sums = columns.shape, work.sums
    for row in range(len(thetas)):
        precision, mean, squares = _condition(x, y, thetas[row], work)
        for first in range(0, m, WIDTH):
            count = min(WIDTH, m - first)
            for k in range(d):
                for lane in range(count):
                    work.probes[k, lane] = columns[k, first + lane] * work.stretch[k]
            _project(len(y), work)
            for lane in range(count):
                share = 1 - sums[2, lane] + (1 - sums[0, lane]) ** 2 / precision
                means[row, first + lane] = mean + sums[1, lane]
                # Where the jitter acts as a nugget, so it must in the variance.
                out[row, first + lane] = squares * (max(share, 0.0) + _JITTER * len(y))


@inner
def _project(n: int, work: _Workspace) -> None:
    """For the probes' correlations r, put 1'R^-1 r, (y - mean)'R^-1 r and r'R^-1 r in `sums`."""
    correlate(work.points, work.probes, work.panel, 0, len(work.points))
    solve(work.factor, work.reciprocals, work.panel, 0, len(work.points))
    with_ones = with_residuals = with_itself = zeros()
    for i in range(n):
        solved = load(work.panel, i)
        with_ones = plus_product(with_ones, solved, work.white[i, 0])
        with_residuals = plus_product(with_residuals, solved, work.white[i, 1])
        with_itself = plus_product(with_itself, solved, solved)
    store(work.sums, 0, with_ones)
    store(work.sums, 1, with_residuals)
    store(work.sums, 2, with_itself)
