"""Cholesky factors, solves and inverses of nearly singular correlation matrices.

A panel is `WIDTH` columns of a matrix, stored as a run of rows in a (rows, WIDTH) array. An upper
triangle is its panels end to end, each down to the diagonal; a lower triangle likewise, each from
the diagonal down. Row counts are multiples of `TILE`.

LAPACK is several times slower at these sizes. It also adds products up before it subtracts them,
where subtracting one at a time from a remainder that shrinks loses fewer digits.
"""

import math
from typing import Any, cast

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.lanes import WIDTH, entry, load, minus_product, product, store
from pytest_vlse.emulators.panels import TILE, inner, panel_start

# Row 0. Given a plain 0, Numba would compile a second copy of the kernel for that literal.
TOP = cast(int, np.intp(0))


def as_panels(matrix: Array) -> Array:
    """The panels of a matrix, end to end, with zeros for the columns that the last one lacks."""
    rows, columns = matrix.shape
    panels = np.zeros((rows, -(-columns // WIDTH), WIDTH))
    panels.reshape(rows, panels.shape[1] * WIDTH)[:, :columns] = matrix
    return np.ascontiguousarray(panels.transpose(1, 0, 2)).reshape(-1, WIDTH)


@inner
def lower_start(column: int, rows: int) -> int:
    """Where row 0 would be in the panel of a lower triangle that holds this column."""
    return column // WIDTH * rows - panel_start(column)


@inner
def remainders(
    out: Array, row: int, left: Array, top: int, lane: int, right: Array, start: int, count: int
) -> Any:
    """Four rows of `out`, less the products of four columns of one panel with another panel."""
    a, b, c, d = load(out, row), load(out, row + 1), load(out, row + 2), load(out, row + 3)
    for i in range(count):
        values = load(right, start + i)
        a = minus_product(a, entry(left, top + i, lane), values)
        b = minus_product(b, entry(left, top + i, lane + 1), values)
        c = minus_product(c, entry(left, top + i, lane + 2), values)
        d = minus_product(d, entry(left, top + i, lane + 3), values)
    return a, b, c, d


@inner
def whiten(factor: Array, scales: Array, out: Array, start: int, first: int, rows: int) -> None:
    """Replace a panel P, zero above row `first`, by U'^-1 P. `scales` is 1 / diag(U)."""
    for j in range(first, rows, TILE):
        top, lane, row = panel_start(j), j % WIDTH, start + j
        a, b, c, d = remainders(out, row, factor, top + first, lane, out, start + first, j - first)
        top += j
        a = product(a, scales[j])
        b = product(minus_product(b, entry(factor, top, lane + 1), a), scales[j + 1])
        c = minus_product(c, entry(factor, top, lane + 2), a)
        c = product(minus_product(c, entry(factor, top + 1, lane + 2), b), scales[j + 2])
        d = minus_product(d, entry(factor, top, lane + 3), a)
        d = minus_product(d, entry(factor, top + 1, lane + 3), b)
        d = product(minus_product(d, entry(factor, top + 2, lane + 3), c), scales[j + 3])
        store(out, row, a)
        store(out, row + 1, b)
        store(out, row + 2, c)
        store(out, row + 3, d)


@inner
def factorize(factor: Array, scales: Array, nugget: float) -> float:
    """Replace the upper triangle of R by U, where U'U = R + nugget I.

    Returns log det(U'U), which is not finite if the matrix is not positive definite.
    """
    log_determinant = 0.0
    for first in range(0, len(scales), WIDTH):
        start = panel_start(first)
        whiten(factor, scales, factor, start, TOP, first)
        for tile in range(first, min(first + WIDTH, len(scales)), TILE):
            row, lane = start + tile, tile - first
            left = remainders(factor, row, factor, start, lane, factor, start, tile)
            for i in range(TILE):
                store(factor, row + i, left[i])
            pivots = 1.0
            for i in range(TILE):
                pivot = entry(factor, row + i, lane + i) + nugget
                pivots *= pivot
                scales[tile + i] = 1 / math.sqrt(pivot)
                done = product(load(factor, row + i), scales[tile + i])
                store(factor, row + i, done)
                for j in range(i + 1, TILE):
                    above = entry(factor, row + i, lane + j)
                    store(factor, row + j, minus_product(load(factor, row + j), above, done))
            log_determinant += math.log(pivots)
    return log_determinant


@inner
def back_substitute(factor: Array, scales: Array, values: Array) -> None:
    """Replace a vector v by U^-1 v."""
    for j in range(len(scales) - 1, -1, -1):
        top, lane = panel_start(j), j % WIDTH
        values[j] = value = values[j] * scales[j]
        for i in range(j):
            values[i] -= entry(factor, top + i, lane) * value


@inner
def invert(factor: Array, scales: Array, lower: Array) -> None:
    """Fill a lower triangle with U'^-1."""
    rows = len(scales)
    for first in range(0, rows, WIDTH):
        start = lower_start(first, rows)
        for i in range(first, rows):
            store(lower, start + i, 0.0)
        for i in range(first, min(first + WIDTH, rows)):
            lower[start + i, i - first] = 1.0
        whiten(factor, scales, lower, start, first, rows)


@inner
def subtract_inverse(lower: Array, rows: int, first: int, out: Array) -> None:
    """Take from a panel that of (U'U)^-1 from column `first` on, down to the diagonal."""
    start = lower_start(first, rows) + first
    for j in range(0, min(first + WIDTH, rows), TILE):
        top = lower_start(j, rows) + first
        left = remainders(out, j, lower, top, j % WIDTH, lower, start, rows - first)
        for i in range(TILE):
            store(out, j + i, left[i])


@compiled(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, fastmath={"reassoc"})
def dot(a: Array, b: Array) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result
