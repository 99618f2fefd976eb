"""Policies that choose the next runs from a Gaussian process fitted to the runs so far."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, solve_triangular

from pytest_vlse.arrays import Array, as_vector
from pytest_vlse.designs.arguments import as_design, checked
from pytest_vlse.designs.sampling import lhd, sobol
from pytest_vlse.emulators.algebra.correlation import Correlation
from pytest_vlse.emulators.algebra.kriging import Kriging
from pytest_vlse.emulators.algebra.lanes import WIDTH
from pytest_vlse.emulators.algebra.panels import TILE, empty_panels, round_up
from pytest_vlse.emulators.gp import GP
from pytest_vlse.errors import whole_number
from pytest_vlse.streams import Seed

Policy = TypeVar("Policy", bound=Callable[..., Array])

MOST_RUNS = 2000
MOST_INPUTS = 500

_GROWTH = 0.15  # of the runs so far: the size of a batch, and so the gap between fits
_CANDIDATES = 512
_REFERENCES = 512
_STARTS = 2  # A rough theta chooses as well as the best one.


def _policy(choose: Policy) -> Policy:
    """Declare a policy's limit, and keep compilation out of its measured time."""

    @cache
    def warm_up() -> None:
        x = lhd(4, 1, 0)
        choose(x, x[:, 0] ** 2, 0)

    vars(choose).update(warm_up=warm_up, most_runs=MOST_RUNS)
    return choose


@_policy
def alm(
    x: ArrayLike,
    y: ArrayLike,
    rng: Seed = None,
    *,
    batch: int | None = None,
    noisy: bool = False,
    failed: ArrayLike = (),
) -> Array:
    """The next runs, each where the predictive variance is greatest (MacKay, 1992).

    The parameters and the result are as for `alc`.
    """
    process, rng, count = _fitted("alm", x, y, rng, batch, noisy, failed)
    candidates = _candidates(count, process.x.shape[1], rng)
    return candidates[_choose(process, candidates, candidates[:0], count)]


@_policy
def alc(
    x: ArrayLike,
    y: ArrayLike,
    rng: Seed = None,
    *,
    batch: int | None = None,
    noisy: bool = False,
    failed: ArrayLike = (),
) -> Array:
    """The next runs, each where it most lowers the variance over the cube (Cohn, 1996).

    Parameters
    ----------
    x, y
        The runs so far, at most 2,000: inputs (n, d) on the unit cube, and outputs (n,).
    rng : numpy.random.Generator, int or None
    batch
        How many runs to choose from one fit; by default 15% of n, rounded up. Each allows for
        those before it, so the first few of a batch are a good batch too.
    noisy
        Whether to estimate a nugget.
    failed
        Inputs, (k, d), at which the simulator gave no output. They are not sought out again.

    Returns
    -------
    ndarray of shape (batch, d)
    """
    process, rng, count = _fitted("alc", x, y, rng, batch, noisy, failed)
    d = process.x.shape[1]
    candidates = _candidates(count, d, rng)
    return candidates[_choose(process, candidates, sobol(_REFERENCES, d, rng), count)]


def _fitted(
    name: str, x: ArrayLike, y: ArrayLike, rng: Seed, batch: Any, noisy: bool, failed: ArrayLike
) -> tuple[Kriging[Correlation], np.random.Generator, int]:
    """The process whose variance guides the choice, the generator, and the size of the batch."""
    runs = as_design(x, "x")
    n, d, rng = checked(name, len(runs), runs.shape[1], rng, most_n=MOST_RUNS, most_d=MOST_INPUTS)
    count = math.ceil(_GROWTH * n) if batch is None else whole_number(batch, "batch", 1)
    checked(name, count, d, rng, most_n=MOST_RUNS)
    gp = GP(nugget=noisy, starts=_STARTS, random_state=rng).fit(runs, as_vector(y, "y", n))
    # Constant outputs say nothing of theta: then fill the cube.
    theta = gp.theta_ if gp.theta_.any() else np.full(d, n ** (2 / d))
    if np.size(failed):
        runs = np.vstack([runs, as_design(failed, "failed")])
    correlation = Correlation(theta, np.full(d, 2.0), np.zeros(d))
    outputs = np.arange(len(runs), dtype=float)  # The variance's shape does not depend on them.
    noise = gp.nugget_ / (1 - gp.nugget_)
    return Kriging(runs, outputs, np.ones((len(runs), 1)), correlation, noise), rng, count


def _candidates(count: int, d: int, rng: np.random.Generator) -> Array:
    """Points that are denser towards the faces of the cube, as the best designs are."""
    return np.sin(np.pi / 2 * lhd(max(_CANDIDATES, 4 * count), d, rng)) ** 2


def _choose(
    process: Kriging[Correlation], candidates: Array, references: Array, count: int
) -> list[int]:
    """Which candidates to run, in order: by the fall in variance at the references or, with no
    references, by their own variance. A run's output is not needed to allow for it."""
    m, points = len(candidates), np.vstack([candidates, references])
    explained, by_trend = _projections(process, points)
    covariance = _correlations(process.correlation, candidates, points)
    covariance -= explained[:, :m].T @ explained
    covariance = blas.dger(1.0, by_trend, by_trend[:m], a=covariance.T, overwrite_a=True).T
    chosen: list[int] = []
    for _ in range(count):
        variance = covariance.diagonal().clip(0) + process.noise + process.jitter
        across = covariance[:, m:]
        merit = np.einsum("ij,ij->i", across, across) / variance if len(references) else +variance
        merit[chosen] = -np.inf
        chosen.append(best := int(merit.argmax()))
        row = covariance[best] / math.sqrt(variance[best])
        covariance = blas.dger(-1.0, row, row[:m], a=covariance.T, overwrite_a=True).T
    return chosen


def _projections(process: Kriging[Correlation], points: Array) -> tuple[Array, Array]:
    """V and t, for which the covariance among the points given the runs is R - V'V + t t'."""
    between = _correlations(process.correlation, process.x, points)
    whitened = solve_triangular(
        process.cholesky(), np.hstack([process.regressors, between]), "T", check_finite=False
    )
    ones, explained = whitened[:, 0], whitened[:, 1:]
    return explained, (1 - ones @ explained) / np.linalg.norm(ones)


def _correlations(correlation: Correlation, x: Array, points: Array) -> Array:
    """A matrix with a row for each of `x` and a column for each point."""
    rows, columns = round_up(len(x), TILE), round_up(len(points), WIDTH)
    panels = empty_panels(columns // WIDTH * rows)
    correlation.between(x, points, panels)
    matrix = panels.reshape(-1, rows, WIDTH).transpose(1, 0, 2).reshape(rows, columns)
    return np.ascontiguousarray(matrix[: len(x), : len(points)])
