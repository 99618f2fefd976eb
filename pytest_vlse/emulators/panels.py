"""Correlations, Cholesky factors and triangular solves, `WIDTH` columns at a time.

A panel is a run of rows in a (rows, WIDTH) array. The upper factor U of K = U'U is stored as
consecutive panels, each holding the next `WIDTH` columns down to the diagonal. Rows are worked four
at a time, so row counts are multiples of `TILE`.
"""

import math
from typing import Any

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.algebra.lanes import (
    WIDTH,
    decay,
    entry,
    load,
    minus_product,
    plus_product,
    product,
    store,
    zeros,
)

TILE = 4
# For kernels that only other kernels call, and that allocate nothing. Leaving out the wrappers
# and the reference counts halves both the time to compile and the time of a small fit.
inner = compiled(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


def empty_panels(rows: int) -> Array:
    """Zeros of shape (rows, WIDTH), with no row across more cache lines than it needs."""
    memory = np.zeros((rows + 1) * WIDTH)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


def factor_rows(columns: int) -> int:
    """How many rows the panels of a factor take."""
    count = -(-columns // WIDTH)
    return WIDTH * count * (count + 1) // 2


@inner
def panel_start(column: int) -> int:
    """The first row of the factor's panel that holds this column."""
    panel = column // WIDTH
    return WIDTH * (panel * (panel + 1) // 2)


@inner
def correlate(points: Array, probes: Array, out: Array, start: int, rows: int) -> None:
    """out[start + i, lane] = exp(-|points[i] - probes[:, lane]|^2)"""
    for i in range(0, rows, 2):
        first = second = zeros()
        for k in range(points.shape[1]):
            probe = load(probes, k)
            gap = minus_product(probe, points[i, k], 1.0)
            first = plus_product(first, gap, gap)
            gap = minus_product(probe, points[i + 1, k], 1.0)
            second = plus_product(second, gap, gap)
        store(out, start + i, decay(first))
        store(out, start + i + 1, decay(second))


@inner
def tile_products(left: Array, top: int, lane: int, right: Array, start: int, rows: int) -> Any:
    """The inner products of four columns of one panel, from `lane` on, with another panel."""
    a = b = c = d = zeros()
    for i in range(rows):
        row = load(right, start + i)
        a = plus_product(a, entry(left, top + i, lane), row)
        b = plus_product(b, entry(left, top + i, lane + 1), row)
        c = plus_product(c, entry(left, top + i, lane + 2), row)
        d = plus_product(d, entry(left, top + i, lane + 3), row)
    return a, b, c, d


@inner
def solve(factor: Array, reciprocals: Array, out: Array, start: int, rows: int) -> None:
    """Replace a panel P by U'^-1 P, given the reciprocals of the diagonal of U."""
    for j in range(0, rows, TILE):
        top, lane = panel_start(j), j % WIDTH
        a, b, c, d = tile_products(factor, top, lane, out, start, j)
        top, row = top + j, start + j
        a = product(minus_product(load(out, row), a, 1.0), reciprocals[j])
        b = plus_product(b, entry(factor, top, lane + 1), a)
        c = plus_product(c, entry(factor, top, lane + 2), a)
        d = plus_product(d, entry(factor, top, lane + 3), a)
        b = product(minus_product(load(out, row + 1), b, 1.0), reciprocals[j + 1])
        c = plus_product(c, entry(factor, top + 1, lane + 2), b)
        d = plus_product(d, entry(factor, top + 1, lane + 3), b)
        c = product(minus_product(load(out, row + 2), c, 1.0), reciprocals[j + 2])
        d = plus_product(d, entry(factor, top + 2, lane + 3), c)
        d = product(minus_product(load(out, row + 3), d, 1.0), reciprocals[j + 3])
        store(out, row, a)
        store(out, row + 1, b)
        store(out, row + 2, c)
        store(out, row + 3, d)


@inner
def factorize(
    points: Array, rows: int, nugget: float, factor: Array, reciprocals: Array, probes: Array
) -> None:
    """Factor the points' correlation matrix plus nugget. A failure leaves NaN in `reciprocals`."""
    for first in range(0, rows, WIDTH):
        start, stop = panel_start(first), min(first + WIDTH, rows)
        for k in range(points.shape[1]):
            for lane in range(stop - first):
                probes[k, lane] = points[first + lane, k]
        correlate(points, probes, factor, start, stop)
        solve(factor, reciprocals, factor, start, first)
        for tile in range(first, stop, TILE):
            known = tile_products(factor, start, tile - first, factor, start, tile)
            for offset in range(TILE):
                row = start + tile + offset
                store(factor, row, minus_product(load(factor, row), known[offset], 1.0))
            for j in range(tile, tile + TILE):
                reciprocals[j] = 1 / math.sqrt(entry(factor, start + j, j - first) + nugget)
                done = product(load(factor, start + j), reciprocals[j])
                store(factor, start + j, done)
                for i in range(j + 1, tile + TILE):
                    above = entry(factor, start + j, i - first)
                    store(factor, start + i, minus_product(load(factor, start + i), above, done))


@inner
def solve_transposed(factor: Array, reciprocals: Array, values: Array, rows: int) -> None:
    """Replace a vector v by U^-1 v."""
    for j in range(rows - 1, -1, -1):
        values[j] *= reciprocals[j]
        top, lane, value = panel_start(j), j % WIDTH, values[j]
        for i in range(j):
            values[i] -= entry(factor, top + i, lane) * value
