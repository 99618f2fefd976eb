"""The gradient of a member's -2 log posterior, an estimate of its Hessian, and Newton's method.

A parameter that changes the covariance K by dK has the effect dK a, where a is K^-1 times the
residuals over the process's sd. The Hessian is estimated by the average information (Gilmour,
Thompson and Cullis 1995): the products of these effects under the precision of the residuals.
It costs little more than the gradient, and a search with it needs far fewer steps than BFGS.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel
from pytest_vlse.emulators.algebra.descent import Descent, advance, is_progress
from pytest_vlse.emulators.algebra.panels import empty_panels, lower_start, padded, panel_start
from pytest_vlse.emulators.algebra.simd import (
    WIDTH,
    add_multiple,
    dot,
    load,
    minus_product,
    plus_product,
    product,
    store,
    total,
    zeros,
)
from pytest_vlse.emulators.algebra.system import (
    ABOVE,
    prepare_gradient,
    sensitivity,
    whiten_rows,
)
from pytest_vlse.emulators.auto.correlation import differentiate_mixed, differentiate_radial
from pytest_vlse.emulators.auto.objective import (
    OFFSET,
    PRIOR_FREEDOM,
    REPEATED_SQUARES,
    VARIANCE,
    Workspace,
    evaluate,
)
from pytest_vlse.emulators.auto.warps import (
    AMPLITUDE,
    INPUT_WARP,
    MIXING,
    NUGGET,
    OUTPUT_WARP,
    RIDGE,
    RIDGE_SIZE,
    ROWS,
    SCALE,
)

# This share of a steep slope is added to its curvature, which shortens steps far from an optimum.
_DAMPING = 0.1
# A search ends when a step closes less than this share of the gap to the best member.
_SHARE_OF_SHORTFALL = 0.02
# Given a plain int, Numba would compile another copy of a kernel for that literal.
_SCALE, _INPUT_WARP, _AMPLITUDE, _RIDGE_SIZE, _NUGGET = (
    cast(int, np.intp(row)) for row in (SCALE, INPUT_WARP, AMPLITUDE, RIDGE_SIZE, NUGGET)
)
_ROUNDING = 1e-12  # Keeps the Hessian positive definite.


class Derivatives(NamedTuple):
    """The results of `differentiate_posterior`, and the arrays that it works in."""

    is_free: Array  # Whether each row of the table has a parameter that is estimated.
    slopes: Array  # The deviance's derivative by each entry of the table.
    effects: Array  # Each entry's effect, with a last axis for the runs.
    whitened: Array  # Each parameter's effect, whitened, less what the trend or variance absorbs.
    last_entries: Array  # One more entry of each, for the repeated runs.
    hessian: Array
    weights: Array  # a
    precisions: Array  # The diagonal of the residuals' precision matrix.
    values: Array  # One number for each run.
    sensitivities: Array  # This and the next two are upper triangles.
    by_gap: Array
    by_mixing: Array

    @classmethod
    def of(cls, work: Workspace) -> "Derivatives":
        count, width = len(work.prior.rows), work.x.shape[1]
        weights, precisions, values = np.zeros((3, width))
        triangles = empty_panels(3 * len(work.correlations)).reshape(3, -1, WIDTH)
        return cls(
            np.bincount(work.prior.rows, minlength=ROWS).astype(float),
            np.zeros(work.table.shape),
            np.zeros((*work.table.shape, width)),
            np.zeros((count, width)),
            np.zeros(count),
            np.zeros((count, count)),
            weights,
            precisions,
            values,
            *triangles,
        )


@kernel
def evaluate_or_descend(
    work: Workspace, found: Derivatives, descent: Descent, points: Array, out: Array, best: float
) -> None:
    """Find the points' values or, given none, run a descent that has begun to its end.

    `best` is the least value of the members so far. After a descent, `work` and `found` describe
    its best point. One kernel does both jobs, so that the objective is compiled once.
    """
    for row in range(len(points)):
        out[row] = evaluate(work, points[row])
    is_searching, is_at_best = len(points) == 0, len(points) > 0
    previous = math.inf
    while is_searching or not is_at_best:
        value = evaluate(work, descent.trial if is_searching else descent.point)
        is_at_best = is_progress(descent, value) or not is_searching
        if is_at_best and value < math.inf:
            differentiate_posterior(work, found, descent.trial_slope)
            for j in range(len(found.hessian)):
                for other in range(len(found.hessian)):
                    descent.hessian[j, other] = found.hessian[j, other]
                descent.hessian[j, j] += _DAMPING * abs(descent.trial_slope[j])
        is_hopeless = is_at_best and previous - value < _SHARE_OF_SHORTFALL * (value - best)
        is_searching = is_searching and advance(descent, value) and not is_hopeless
        previous = value if is_at_best else previous


@kernel
def differentiate_posterior(work: Workspace, found: Derivatives, gradient: Array) -> None:
    """Fill in the gradient and `found`, at the point last evaluated."""
    prior, d = work.prior, len(work.x)
    _prepare(work, found)
    if work.factors.is_radial:
        _by_radial_features(work, found)
    else:
        _by_mixed_features(work, found)
    _by_amplitudes(work, found)
    _by_outputs(work, found)
    for row in range(RIDGE):
        for k in range(d if found.is_free[row] else 0):
            _add_entry(found, row, d, row, k, 1.0)
    _average_information(work, found)
    for j in range(len(gradient)):
        row, column, spread = prior.rows[j], prior.columns[j], prior.spread[j]
        gap = work.table[row, column] - prior.centre[j]
        stiffness = 2 * (PRIOR_FREEDOM + 1) / (PRIOR_FREEDOM * spread * spread + gap * gap)
        gradient[j] = found.slopes[row, column] + stiffness * gap
        found.hessian[j, j] += stiffness


@kernel
def _prepare(work: Workspace, found: Derivatives) -> None:
    """Fill in the weights, precisions and sensitivities, and clear the sums."""
    system, n = work.system, len(work.y)
    rows, k = padded(n), len(system.coefficients)
    prepare_gradient(system)
    factor = system.triangle[k, k] / math.sqrt(work.saved[VARIANCE])
    for i in range(n):
        found.weights[i] = factor * system.solved[k, i]
        system.solved[k, i] = found.weights[i] / math.sqrt(n - k)  # As `sensitivity` expects.
    for first in range(0, rows, WIDTH):
        sensitivity(system, first)
        for i in range(min(first + WIDTH, rows)):
            store(found.sensitivities, panel_start(first) + i, load(system.panel, i))
        squares = zeros()
        for i in range(first, rows):
            column = load(system.lower, lower_start(first, rows) + i)
            squares = plus_product(squares, column, column)
        for j in range(k):
            column = load(system.solved[j], first // WIDTH)
            squares = minus_product(squares, column, column)
        store(found.precisions, first // WIDTH, squares)
    for row in range(ROWS):
        for column in range(len(work.x) + 1 if found.is_free[row] else 0):
            found.slopes[row, column] = 0.0
            for i in range(n):
                found.effects[row, column, i] = 0.0


@kernel
def _add_off_diagonal(
    work: Workspace,
    found: Derivatives,
    row: int,
    column: int,
    triangle: Array,
    values: Array,
    sign: float,
    factor: float,
) -> None:
    """Add to an entry's slope and effect, for dK_ij = factor triangle_ij (v_j + sign v_i)."""
    rows, weights, row_sums = padded(len(work.y)), found.weights, work.system.panel
    effect, slope = found.effects[row, column], zeros()
    for i in range(rows):
        store(row_sums, i, 0.0)
    for first in range(0, rows, WIDTH):
        start, block, column_sum = panel_start(first), first // WIDTH, zeros()
        probe, probe_weights = load(values, block), load(weights, block)
        for i in range(min(first + WIDTH, rows)):
            change = product(load(triangle, start + i), plus_product(probe, values[i], sign))
            if i >= first:
                change = product(change, load(ABOVE, i - first))
            slope = plus_product(slope, change, load(found.sensitivities, start + i))
            column_sum = plus_product(column_sum, change, weights[i])
            store(row_sums, i, plus_product(load(row_sums, i), change, probe_weights))
        store(effect, block, plus_product(load(effect, block), column_sum, factor))
    for i in range(len(work.y)):
        effect[i] += factor * total(load(row_sums, i))
    found.slopes[row, column] -= 2 * factor * total(slope)


@kernel
def _add_diagonal(found: Derivatives, row: int, column: int, i: int, change: float) -> None:
    """Add to an entry's slope and effect, for a change in K_ii."""
    found.slopes[row, column] += change * (found.precisions[i] - found.weights[i] ** 2)
    found.effects[row, column, i] += change * found.weights[i]


@kernel
def _by_mixed_features(work: Workspace, found: Derivatives) -> None:
    """The length scales, mixing weights, input warps and ridges of a mixed correlation."""
    table, d, by_gap, ones = work.table, len(work.x), found.by_gap, found.values
    rows, offset, size = padded(len(work.y)), work.saved[OFFSET], math.exp(table[RIDGE_SIZE, d])
    for i in range(len(ones)):
        ones[i] = 1.0
    for k in range(len(work.features)):
        values = work.features[k]
        differentiate_mixed(
            work.factors, k, values, rows, work.correlations, offset, by_gap, found.by_mixing
        )
        row, column = (MIXING, k) if k < d else (RIDGE + k - d, d)
        _add_off_diagonal(work, found, row, column, found.by_mixing, ones, 0.0, 1.0)
        if k < d:
            _by_input(work, found, k)
            continue
        for j in range(d):
            _add_off_diagonal(work, found, row, j, by_gap, work.features[j], -1.0, size)
            # An input's length scale and the ridges' size both multiply this coefficient.
            _add_entry(found, _SCALE, j, row, j, table[row, j])
            _add_entry(found, _RIDGE_SIZE, d, row, j, table[row, j])
            if found.is_free[INPUT_WARP]:
                slope = size * table[row, j]
                _add_off_diagonal(work, found, _INPUT_WARP, j, by_gap, work.by_warp[j], -1.0, slope)


@kernel
def _by_radial_features(work: Workspace, found: Derivatives) -> None:
    """The length scales, input warps and ridges of a radial correlation."""
    table, d, features, moved = work.table, len(work.x), work.features, found.values
    n, size = len(work.y), math.exp(table[RIDGE_SIZE, d])
    for k in range(len(features)):
        # An input's feature moves every ridge too.
        for i in range(n):
            moved[i] = features[k, i]
        for ridge in range(d, len(features) if k < d else 0):
            add_multiple(size * table[RIDGE + ridge - d, k], features[ridge], moved, n)
        differentiate_radial(work.radial_slopes, moved, padded(n), found.by_gap)
        if k < d:
            _by_input(work, found, k)
            continue
        row = RIDGE + k - d
        for j in range(d):
            _add_off_diagonal(work, found, row, j, found.by_gap, features[j], -1.0, size)
            _add_entry(found, _RIDGE_SIZE, d, row, j, table[row, j])


@kernel
def _by_input(work: Workspace, found: Derivatives, k: int) -> None:
    """Input k's length scale and warp, given the derivatives by its gaps."""
    _add_off_diagonal(work, found, _SCALE, k, found.by_gap, work.features[k], -1.0, 1.0)
    if found.is_free[INPUT_WARP]:
        _add_off_diagonal(work, found, _INPUT_WARP, k, found.by_gap, work.by_warp[k], -1.0, 1.0)


@kernel
def _add_entry(
    found: Derivatives, row: int, column: int, other_row: int, other_column: int, factor: float
) -> None:
    """Add a multiple of another entry's slope and effect to an entry's."""
    effect = found.effects[row, column]
    found.slopes[row, column] += factor * found.slopes[other_row, other_column]
    add_multiple(factor, found.effects[other_row, other_column], effect, len(effect))


@kernel
def _by_amplitudes(work: Workspace, found: Derivatives) -> None:
    """An amplitude multiplies a row and a column of K."""
    values, n = found.values, len(work.y)
    for k in range(len(work.x) if found.is_free[AMPLITUDE] else 0):
        for i in range(n):
            values[i] = work.x[k, i] - 0.5
            noise = 0.0 if work.noise.is_in_output_units else work.factors.noise[i]
            _add_diagonal(found, _AMPLITUDE, k, i, 2 * values[i] * (1 + noise + work.jitter))
        _add_off_diagonal(work, found, _AMPLITUDE, k, work.correlations, values, 1.0, 1.0)


@kernel
def _by_outputs(work: Workspace, found: Derivatives) -> None:
    """The nugget and the output's warp."""
    n, d, noise, variance = len(work.y), len(work.x), work.factors.noise, work.saved[VARIANCE]
    share = 1 - len(work.regressors) / n
    if found.is_free[NUGGET]:
        found.slopes[NUGGET, d] = work.noise.freedom - work.saved[REPEATED_SQUARES] / variance
        for i in range(n):
            _add_diagonal(found, _NUGGET, d, i, noise[i])
    for row in range(OUTPUT_WARP, NUGGET):
        by_z, by_log_slope = work.z[row - OUTPUT_WARP + 1], work.log_slopes[row - OUTPUT_WARP + 1]
        for i in range(n if found.is_free[row] else 0):
            change = 2 * by_z[i] * math.exp(-work.log_amplitudes[i]) / math.sqrt(variance)
            found.slopes[row, d] += change * found.weights[i] - 2 * share * by_log_slope[i]
            found.effects[row, d, i] -= change  # Stretching the outputs is like shrinking K.
            if work.noise.is_in_output_units:
                _add_diagonal(found, row, d, i, 2 * noise[i] * by_log_slope[i])


@kernel
def _average_information(work: Workspace, found: Derivatives) -> None:
    """Fill in `whitened` and the deviance's `hessian`, with the process's variance profiled out."""
    system, prior, whitened, last = work.system, work.prior, found.whitened, found.last_entries
    n, k, variance = len(work.y), len(work.regressors), work.saved[VARIANCE]
    for j in range(len(whitened)):
        for i in range(n):
            whitened[j, i] = found.effects[prior.rows[j], prior.columns[j], i]
    whiten_rows(whitened, n, system.factor, system.scales, system.panel, whitened)
    # The whitened residuals, with one more entry for the repeated runs, have this squared length.
    freedom = n - k + work.noise.freedom
    length = system.triangle[k, k] / math.sqrt(variance)
    last_entry = math.sqrt(work.saved[REPEATED_SQUARES] / variance)
    for j in range(len(whitened)):
        for term in range(k):
            basis = system.basis[term]
            add_multiple(-dot(basis, whitened[j], n), basis, whitened[j], n)
        last[j] = last_entry if prior.rows[j] == NUGGET else 0.0
        rescaling = (dot(system.basis[k], whitened[j], n) * length + last[j] * last_entry) / freedom
        add_multiple(-rescaling * length, system.basis[k], whitened[j], n)
        last[j] -= rescaling * last_entry
        for other in range(j + 1):
            overlap = dot(whitened[j], whitened[other], n) + last[j] * last[other]
            found.hessian[j, other] = found.hessian[other, j] = overlap
        found.hessian[j, j] *= 1 + _ROUNDING


@kernel
def leave_one_out_slopes(work: Workspace, found: Derivatives, out: Array) -> None:
    """Fill (parameters, runs) with about the derivatives of the standardized left-out errors."""
    n, lower = len(work.y), work.system.lower
    for j in range(len(out)):
        for first in range(0, n, WIDTH):
            start, sums = lower_start(first, padded(n)), zeros()
            for i in range(first, n):
                sums = plus_product(sums, load(lower, start + i), found.whitened[j, i])
            store(out[j], first // WIDTH, sums)
        for i in range(n):
            out[j, i] /= math.sqrt(found.precisions[i])
