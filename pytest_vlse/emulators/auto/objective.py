"""A member's -2 log posterior, and the arrays that it is computed in."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel
from pytest_vlse.emulators.algebra.cholesky import least_jitter
from pytest_vlse.emulators.algebra.panels import empty_panels, padded, panel_start
from pytest_vlse.emulators.algebra.simd import load, store
from pytest_vlse.emulators.algebra.system import System, condition, new_system
from pytest_vlse.emulators.auto.correlation import (
    MemberCorrelation,
    add_to_diagonal,
    as_rows,
    correlate,
)
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.warps import NUGGET, set_mixing, transform_inputs, warp_outputs

# Priors are Student's t, so that strong evidence, such as of an inactive input, overrides them.
PRIOR_FREEDOM = 4.0
# The entries of `Workspace.saved`: what `correlate` returned, the estimate of the process's
# variance, and the part of its sum of squares that comes from repeated runs.
OFFSET, VARIANCE, REPEATED_SQUARES = range(3)


class Prior(NamedTuple):
    """The entries of the table that are estimated, and the centre and scale of their priors."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    centre: Array
    spread: Array


class Noise(NamedTuple):
    """What is known of the noise before a fit."""

    shape: Array  # The variance at each row, up to the factor that the nugget sets.
    is_in_output_units: bool  # Otherwise it applies after the warp, and to unit amplitude.
    freedom: float  # The number of runs less the number of rows.
    squares: float  # The repeated runs' sum of squares, each divided by one run's shape.


class Workspace(NamedTuple):
    """The runs, a member's parameters, and the arrays that are computed from them."""

    system: System
    factors: MemberCorrelation
    prior: Prior
    noise: Noise
    table: Array
    regressors: Array  # This and the next three have a column for each run.
    x: Array
    by_warp: Array
    features: Array
    y: Array
    outputs: Array  # From `Runs.for_warping`.
    z: Array
    log_slopes: Array
    log_amplitudes: Array
    correlations: Array
    radial_slopes: Array
    saved: Array
    jitter: float


def noise_of(runs: Runs) -> Noise:
    shape = np.ones(len(runs.y)) if runs.noise_shape is None else runs.noise_shape
    freedom, squares = runs.counts.sum() - len(shape), (runs.squares / shape).sum()
    return Noise(shape / runs.counts, runs.noise_shape is not None, float(freedom), float(squares))


def new_workspace(
    runs: Runs, regressors: Array, factors: MemberCorrelation, prior: Prior, table: Array
) -> Workspace:
    system, inputs = new_system(runs.y, regressors, is_restricted=True), as_rows(runs.x)
    n, width = len(runs.y), inputs.shape[1]
    return Workspace(
        system=system,
        factors=factors,
        prior=prior,
        noise=noise_of(runs),
        table=table.copy(),
        regressors=system.targets[:-1].copy(),
        x=inputs,
        by_warp=np.zeros(inputs.shape),
        features=np.zeros((len(factors.mixing), width)),
        y=runs.y,
        outputs=runs.for_warping(),
        z=np.zeros((3, n)),
        log_slopes=np.zeros((3, n)),
        log_amplitudes=np.zeros(width),
        correlations=empty_panels(len(system.factor)),
        radial_slopes=empty_panels(len(system.factor)) if factors.is_radial else system.factor[:0],
        saved=np.zeros(3),
        jitter=least_jitter(n),
    )


@kernel
def evaluate(work: Workspace, point: Array) -> float:
    """Set the free parameters from a point, and return -2 log posterior, less a constant."""
    system, prior, table, noise = work.system, work.prior, work.table, work.noise
    n, value = len(work.y), 0.0
    for j in range(len(point)):
        table[prior.rows[j], prior.columns[j]] = point[j]
        distance = (point[j] - prior.centre[j]) / prior.spread[j]
        value += (PRIOR_FREEDOM + 1) * math.log1p(distance * distance / PRIOR_FREEDOM)
    transform_inputs(table, work.x, 1.0, work.by_warp, work.features, work.log_amplitudes)
    set_mixing(table, work.factors.mixing, work.factors.complements)
    warp_outputs(table, work.outputs, work.z, work.log_slopes)
    freedom, nugget = n - len(system.coefficients), math.exp(table[NUGGET, -1])
    for i in range(n):
        # The process has unit amplitude once the outputs and the regressors are divided by it.
        log_amplitude, log_slope = work.log_amplitudes[i], work.log_slopes[0, i]
        shrinkage = math.exp(-log_amplitude)
        for j in range(len(work.regressors)):
            system.targets[j, i] = work.regressors[j, i] * shrinkage
        system.targets[-1, i] = work.z[0, i] * shrinkage
        value += 2 * log_amplitude - 2 * log_slope * freedom / n
        work.factors.noise[i] = nugget * noise.shape[i]
        if noise.is_in_output_units:
            work.factors.noise[i] *= math.exp(2 * (log_slope - log_amplitude))
    rows, features, saved = padded(n), work.features, work.saved
    is_triangle = n > 0  # Given a literal True, Numba would compile a second copy.
    saved[OFFSET] = correlate(
        work.factors, features, rows, features, is_triangle, work.correlations, work.radial_slopes
    )
    for i in range(panel_start(rows - 1) + rows):
        store(system.factor, i, load(work.correlations, i))
    add_to_diagonal(work.factors.noise, system.factor)
    value += condition(system, work.jitter)
    squares = system.triangle[-1, -1] ** 2
    saved[VARIANCE] = squares / freedom
    if noise.freedom and value < math.inf:
        # The likelihood of all runs (Binois, Gramacy and Ludkovski 2018), at the cost of the rows.
        value += noise.freedom * table[NUGGET, -1] - freedom * math.log(saved[VARIANCE])
        saved[REPEATED_SQUARES] = noise.squares / nugget
        saved[VARIANCE] = (squares + saved[REPEATED_SQUARES]) / (freedom + noise.freedom)
        value += (freedom + noise.freedom) * math.log(saved[VARIANCE])
    return value
