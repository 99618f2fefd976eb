"""A member's correlation, which is radial or mixed, and its derivatives.

A radial correlation is r of the distance between two points' features. A mixed one moves between a
product and a sum over the features, and takes several times as long.

There, feature k has the factor f_k = 1 - w_k + w_k r(h_k), where h_k is the gap between two points.
With C = prod(1 - w), the correlation is (prod f - C) / (1 - C): the usual product if every mixing
weight w is 1, and a sum as they near 0. C is never added and subtracted, which would lose digits.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel
from pytest_vlse.emulators.algebra.panels import TILE, panel_start, round_up
from pytest_vlse.emulators.algebra.simd import (
    WIDTH,
    exp_minus,
    load,
    magnitude,
    minus_product,
    plus_product,
    product,
    quotient,
    square_root,
    store,
    zeros,
)

# The families of r. Each is 1 - h^2 near 0, so their length scales are comparable.
GAUSSIAN, CAUCHY, MATERN_52, MATERN_32 = range(4)
FAMILY_NAMES = "Gaussian", "Cauchy", "Matérn 5/2", "Matérn 3/2"
# Keeps products of many small factors from becoming slow subnormal numbers.
_TINY = 1e-26


class MemberCorrelation(NamedTuple):
    """The family of r, and each feature's w and 1 - w, and each run's noise. A `Family`."""

    family: int
    is_radial: bool
    mixing: Array
    complements: Array
    noise: Array  # Its variance, over that of the process.

    def fill_symmetric(self, x: Array, out: Array) -> None:
        """Fill an upper triangle with the correlations among the features (n, p) of runs."""
        features = as_rows(x)
        correlate(self, features, round_up(len(x), TILE), features, True, out, out[:0])
        add_to_diagonal(self.noise, out)

    def fill_cross(self, x: Array, points: Array, out: Array) -> None:
        """Fill the panels of a matrix that has a row for each run and a column for each point."""
        correlate(self, as_rows(x), round_up(len(x), TILE), as_rows(points), False, out, out[:0])


def as_rows(x: Array) -> Array:
    """The columns of x as rows, padded with zeros to whole panels."""
    rows = np.zeros((x.shape[1], round_up(len(x), WIDTH)))
    rows[:, : len(x)] = x.T
    return rows


@kernel(forceinline=True)
def _factor_and_slope(family: int, gap: Any) -> Any:
    """r, and its derivative over -2 gap."""
    if family == GAUSSIAN:
        r = exp_minus(product(gap, gap))
        return r, r
    if family == CAUCHY:
        r = quotient(plus_product(1.0, zeros(), 0.0), plus_product(1.0, gap, gap))
        return r, product(r, r)
    t = product(magnitude(gap), math.sqrt(6.0) if family == MATERN_52 else math.sqrt(2.0))
    exponential = exp_minus(t)
    linear = plus_product(exponential, exponential, t)
    if family == MATERN_32:
        return linear, exponential
    return plus_product(linear, product(t, t), product(exponential, 1 / 3)), linear


@kernel
def correlate(
    factors: MemberCorrelation,
    runs: Array,
    rows: int,
    probes: Array,
    is_triangle: bool,
    out: Array,
    slopes: Array,
) -> float:
    """Fill an upper triangle or a whole matrix with correlations. Returns C / (1 - C).

    A radial correlation also fills `slopes`, unless that is empty, for `differentiate_radial`.
    """
    constant, variance = 1.0, 0.0
    for k in range(len(runs)):
        variance += constant * factors.mixing[k]
        constant *= factors.complements[k]
    for first in range(0, probes.shape[1], WIDTH):
        start = panel_start(first) if is_triangle else first // WIDTH * rows
        count = min(first + WIDTH, rows) if is_triangle else rows
        for i in range(count):
            store(out, start + i, 0.0)
        if factors.is_radial:
            _add_squared_gaps(runs, probes, first // WIDTH, start, count, out)
            for i in range(start, start + count):
                r, slope = _factor_and_slope(factors.family, square_root(load(out, i)))
                store(out, i, r)
                if len(slopes):
                    store(slopes, i, slope)
        else:
            _mixed_panel(factors, 1 / variance, runs, probes, first // WIDTH, start, count, out)
    return constant / variance


@kernel(forceinline=True)
def _add_squared_gaps(
    runs: Array, probes: Array, block: int, start: int, count: int, out: Array
) -> None:
    for k in range(len(runs)):
        probe, values = load(probes[k], block), runs[k]
        for i in range(count):
            gap = minus_product(probe, values[i], 1.0)
            store(out, start + i, plus_product(load(out, start + i), gap, gap))


@kernel(forceinline=True)
def _mixed_panel(
    factors: MemberCorrelation,
    scale: float,
    runs: Array,
    probes: Array,
    block: int,
    start: int,
    count: int,
    out: Array,
) -> None:
    for k in range(len(runs)):
        w, complement = factors.mixing[k], factors.complements[k]
        probe, values = load(probes[k], block), runs[k]
        for i in range(count):
            r = _factor_and_slope(factors.family, minus_product(probe, values[i], 1.0))[0]
            additive, factor = plus_product(_TINY, r, scale * w), plus_product(complement, r, w)
            store(out, start + i, plus_product(additive, load(out, start + i), factor))
        scale *= complement


@kernel
def add_to_diagonal(values: Array, triangle: Array) -> None:
    for i in range(len(values)):
        triangle[panel_start(i) + i, i % WIDTH] += values[i]


@kernel
def differentiate_radial(slopes: Array, values: Array, rows: int, by_gap: Array) -> None:
    """Fill an upper triangle with the correlations' derivatives by the gaps in these values."""
    for first in range(0, rows, WIDTH):
        start, probe = panel_start(first), product(load(values, first // WIDTH), -2.0)
        for i in range(min(first + WIDTH, rows)):
            store(
                by_gap,
                start + i,
                product(load(slopes, start + i), plus_product(probe, values[i], 2.0)),
            )


@kernel
def differentiate_mixed(
    factors: MemberCorrelation,
    k: int,
    values: Array,
    rows: int,
    correlations: Array,
    offset: float,
    by_gap: Array,
    by_mixing: Array,
) -> None:
    """Fill two upper triangles with the correlations' derivatives by feature k's gap and logit w.

    `values` are that feature's at the runs, and `offset` is what `correlate` returned.
    """
    family, w, complement = factors.family, factors.mixing[k], factors.complements[k]
    for first in range(0, rows, WIDTH):
        start, probe = panel_start(first), load(values, first // WIDTH)
        for i in range(min(first + WIDTH, rows)):
            gap, correlation = minus_product(probe, values[i], 1.0), load(correlations, start + i)
            r, slope = _factor_and_slope(family, gap)
            others = quotient(
                plus_product(offset * w, correlation, w), plus_product(complement, r, w)
            )
            store(by_gap, start + i, product(product(others, -2.0), product(gap, slope)))
            by_offset = minus_product(offset * w, correlation, offset * w)
            by_factor = minus_product(complement, r, complement)
            store(by_mixing, start + i, minus_product(by_offset, others, by_factor))
