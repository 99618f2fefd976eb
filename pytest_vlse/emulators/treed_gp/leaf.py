"""The Gaussian process in one leaf, with its coefficients and variance integrated out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.algebra.lanes import WIDTH, store
from pytest_vlse.emulators.panels import (
    TILE,
    empty_panels,
    factor_rows,
    factorize,
    inner,
    solve,
    tile_products,
)

Indices = NDArray[np.intp]

# A regressor is redundant when the earlier ones leave less than this share of its variation.
COLLINEAR = 1e-9
# Rows that pad a leaf to whole tiles lie this far apart, so they are correlated with nothing.
_FAR = 1e100


class Runs(NamedTuple):
    """The training data."""

    x: Array  # (n, d), in the unit cube
    table: Array  # (n, terms + 1): the regressors F, the constant first, and then y
    order: Indices  # (d, n): the runs sorted along each axis
    smallest_leaf: int


class Workspace(NamedTuple):
    """Room for one leaf at a time."""

    members: Indices
    origin: Array  # taken from each row of the table, which conditions it and changes nothing else
    stretch: Array  # 1 / sqrt(ranges)
    points: Array  # the members' x, stretched
    probes: Array
    factor: Array  # U, where K = U'U
    reciprocals: Array
    whitened: Array  # U'^-1 [F y], in panels
    gram: Array  # the lower Cholesky factor of [F y]' K^-1 [F y], with S in the last corner
    products: Array


def workspace(runs: Runs) -> Workspace:
    (n, d), columns = runs.x.shape, runs.table.shape[1]
    rows = n + TILE
    return Workspace(
        members=np.zeros(n, np.intp),
        origin=np.zeros(columns),
        stretch=np.zeros(d),
        points=np.zeros((rows, d)),
        probes=empty_panels(d),
        factor=empty_panels(factor_rows(rows)),
        reciprocals=np.zeros(rows),
        whitened=empty_panels(rows * -(-columns // WIDTH)),
        gram=np.zeros((columns, columns)),
        products=empty_panels(TILE),
    )


@inner
def padded(count: int) -> int:
    return (count + TILE - 1) // TILE * TILE


@inner
def gather(runs: Runs, leaf_of: Indices, leaf: int, work: Workspace) -> int:
    """Put a leaf's runs in the workspace, and count them."""
    count = 0
    for run in range(len(leaf_of)):
        work.members[count] = run
        count += leaf_of[run] == leaf
    rows, columns = padded(count), runs.table.shape[1]
    for row in range(rows * ((columns + WIDTH - 1) // WIDTH)):
        store(work.whitened, row, 0.0)
    for column in range(columns):
        origin = work.origin[column] = runs.table[work.members[0], column] if column else 0.0
        start, lane = column // WIDTH * rows, column % WIDTH
        for i in range(count):
            work.whitened[start + i, lane] = runs.table[work.members[i], column] - origin
    return count


@inner
def regress(count: int, work: Workspace) -> float:
    """Fill `gram` from `whitened`. Returns the least share of a regressor that is its own."""
    gram, rows = work.gram, padded(count)
    columns = len(gram)
    for tile in range(0, columns, TILE):
        top = tile // WIDTH * rows
        for first in range(0, tile + 1, WIDTH):
            start = first // WIDTH * rows
            sums = tile_products(work.whitened, top, tile % WIDTH, work.whitened, start, rows)
            for offset in range(min(TILE, columns - tile)):
                store(work.products, offset, sums[offset])
                for lane in range(min(WIDTH, columns - first)):
                    gram[tile + offset, first + lane] = work.products[offset, lane]
    least = 1.0
    for j in range(columns):
        whole = gram[j, j]
        for i in range(j, columns):
            rest = gram[i, j]
            for k in range(j):
                rest -= gram[i, k] * gram[j, k]
            if i > j:
                gram[i, j] = rest / gram[j, j]
            elif j == columns - 1:
                gram[j, j] = max(rest, 0.0)
            elif rest > 0:
                gram[j, j], least = math.sqrt(rest), min(least, rest / whole)
            else:
                return 0.0
    return least


@inner
def condition(runs: Runs, count: int, ranges: Array, nugget: float, work: Workspace) -> float:
    """Fit the gathered runs. Returns (log|V| - log|K|) / 2, or -inf if K is singular."""
    rows = padded(count)
    for k in range(len(ranges)):
        stretch = work.stretch[k] = 1 / math.sqrt(ranges[k])
        for i in range(count):
            work.points[i, k] = runs.x[work.members[i], k] * stretch
        for i in range(count, rows):
            work.points[i, k] = _FAR * i
    factorize(work.points, rows, nugget, work.factor, work.reciprocals, work.probes)
    for first in range(0, len(work.gram), WIDTH):
        solve(work.factor, work.reciprocals, work.whitened, first // WIDTH * rows, rows)
    if not regress(count, work) > 0:
        return -math.inf
    log_volume, pending = 0.0, 1.0
    terms = len(work.gram) - 1
    for i in range(count + terms):
        pending *= work.reciprocals[i] if i < count else 1 / work.gram[i - count, i - count]
        if not 1e-200 < pending < 1e200:
            log_volume, pending = log_volume + math.log(pending), 1.0
    return log_volume + math.log(pending)
