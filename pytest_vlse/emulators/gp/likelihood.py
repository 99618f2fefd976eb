"""The likelihood, with the trend and the variance profiled out, and its gradient.

With K = R + nugget I, residuals e from the generalised least squares fit of the trend, and
s2 = e' K^-1 e / n, the deviance is n log s2 + log det K. Its derivative along dK is the sum of
(K^-1 - a a' / s2) * dK over all entries, where a = K^-1 e.
"""

import math
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.gp.cholesky import (
    TOP,
    as_panels,
    back_substitute,
    dot,
    factorize,
    invert,
    subtract_inverse,
    whiten,
)
from pytest_vlse.emulators.gp.correlation import (
    Correlation,
    Pairs,
    correlate,
    tabulate,
    weigh_by_power,
    weigh_by_theta,
)
from pytest_vlse.emulators.lanes import WIDTH, entry, load, product, store
from pytest_vlse.emulators.panels import TILE, empty_panels, factor_rows, inner, panel_start

# Keeps the deviance finite where the trend alone fits the standardized outputs exactly.
_LEAST_VARIANCE = 1e-28
_MOST_TABLE_VALUES = 2**25
# Ones above the diagonal: each pair of runs counts once.
_ABOVE = np.triu(np.ones((WIDTH, WIDTH)), 1)


class Workspace(NamedTuple):
    """The data of a fit, and the results of the latest `deviance` and `gradient`.

    Runs are padded to a multiple of `TILE` with ones that are correlated with nothing.
    """

    n: int
    pairs: Pairs
    is_run: Array  # The panels of a row of n ones.
    targets: Array  # The panels of the regressors F and then the outputs y.
    correlations: Array  # The upper triangle of R.
    factor: Array  # U, where U'U = K.
    scales: Array  # 1 / diag(U)
    basis: Array  # Q', where U'^-1 [F y] = Q T and the columns of Q are orthonormal.
    triangle: Array  # T. Its last entry squared is n s2.
    weights: Array  # a / sqrt(n s2), padded to whole panels.
    lower: Array  # U'^-1
    panel: Array


def workspace(x: Array, y: Array, regressors: Array, fixed_power: Array | None = None) -> Workspace:
    """Lay out inputs (n, d), outputs (n,) and regressors (n, k) of full rank.

    Give `fixed_power` if the powers are the same in every later call, to compute them once.
    """
    (n, d), columns = x.shape, regressors.shape[1] + 1
    rows = -(-n // TILE) * TILE
    runs, targets = np.zeros((d, rows)), np.zeros((rows, columns))
    runs[:, :n], targets[:n, :-1], targets[:n, -1] = x.T, regressors, y
    size = factor_rows(rows)
    pairs = Pairs(runs, as_panels(runs), np.zeros((0, WIDTH)))
    is_costly = fixed_power is not None and (fixed_power % 1).any()
    if fixed_power is not None and is_costly and size * d * WIDTH <= _MOST_TABLE_VALUES:
        pairs = pairs._replace(table=empty_panels(size * d))
        tabulate(pairs, fixed_power)
    return Workspace(
        n=n,
        pairs=pairs,
        is_run=as_panels(np.ones((1, n))),
        targets=as_panels(targets),
        correlations=empty_panels(size),
        factor=empty_panels(size),
        scales=np.zeros(rows),
        basis=np.zeros((columns, rows)),
        triangle=np.zeros((columns, columns)),
        weights=np.zeros(-(-rows // WIDTH) * WIDTH),
        lower=empty_panels(size),
        panel=empty_panels(rows),
    )


def log_likelihood(deviance: float, n: int) -> float:
    return -(deviance + n * (math.log(2 * math.pi) + 1)) / 2


@compiled(_nrt=False)
def deviance(work: Workspace, correlation: Correlation, nugget: float) -> float:
    """n log s2 + log det K, or infinity if rounding leaves K with no Cholesky factor."""
    rows = len(work.scales)
    for first in range(0, rows, WIDTH):
        start, count = panel_start(first), min(first + WIDTH, rows)
        correlate(work.pairs, correlation, first, count, work.factor, start)
        is_run = load(work.is_run, first // WIDTH)
        for i in range(start, start + count):
            values = product(load(work.factor, i), is_run)
            store(work.factor, i, values)
            store(work.correlations, i, values)
        for i in range(first, count):
            work.factor[start + i, i - first] = 1.0 if i < work.n else 1.0 - nugget
    log_determinant = factorize(work.factor, work.scales, nugget)
    if not math.isfinite(log_determinant):
        return math.inf
    _regress(work)
    return float(work.n * math.log(work.triangle[-1, -1] ** 2 / work.n) + log_determinant)


@inner
def _regress(work: Workspace) -> None:
    """Whiten the regressors and outputs, and orthogonalise them by modified Gram-Schmidt."""
    columns, rows = work.basis.shape
    for j in range(columns):
        if j % WIDTH == 0:
            for i in range(rows):
                store(work.panel, i, load(work.targets, j // WIDTH * rows + i))
            whiten(work.factor, work.scales, work.panel, TOP, TOP, rows)
        column = work.basis[j]
        for i in range(rows):
            column[i] = entry(work.panel, i, j % WIDTH)
        for earlier in range(j):
            work.triangle[earlier, j] = overlap = dot(work.basis[earlier], column)
            for i in range(rows):
                column[i] -= overlap * work.basis[earlier, i]
        work.triangle[j, j] = length = math.sqrt(dot(column, column) + work.n * _LEAST_VARIANCE)
        for i in range(rows):
            column[i] /= length


@compiled(_nrt=False)
def solve_weights(work: Workspace) -> None:
    """Fill `weights`, after `deviance`."""
    for i in range(work.basis.shape[1]):
        work.weights[i] = work.basis[-1, i]
    back_substitute(work.factor, work.scales, work.weights)


@compiled(_nrt=False)
def gradient(work: Workspace, correlation: Correlation, with_power: bool, out: Array) -> None:
    """The derivatives of the latest `deviance`, by each log theta, each power and the nugget."""
    d, rows = work.pairs.runs.shape
    solve_weights(work)
    invert(work.factor, work.scales, work.lower)
    for k in range(len(out)):
        out[k] = 0.0
    for first in range(0, rows, WIDTH):
        start, count = panel_start(first), min(first + WIDTH, rows)
        weights = product(load(work.weights, first // WIDTH), float(work.n))
        for i in range(count):
            store(work.panel, i, product(weights, work.weights[i]))
        subtract_inverse(work.lower, rows, first, work.panel)
        for i in range(first, min(count, work.n)):
            out[-1] -= entry(work.panel, i, i - first)
        for i in range(count):
            values = product(load(work.panel, i), load(work.correlations, start + i))
            store(work.panel, i, values if i < first else product(values, load(_ABOVE, i - first)))
        for k in range(d):
            out[k] += 2 * weigh_by_theta(work.pairs, correlation, k, first, work.panel)
            if with_power:
                out[d + k] += 2 * weigh_by_power(work.pairs, correlation, k, first, work.panel)
