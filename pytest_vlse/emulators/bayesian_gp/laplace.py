"""Where the chains start: the posterior's mode, and its curvature there.

Derivatives are wide finite differences. They only have to place a proposal, and where R is nearly
singular they step over the density's rounding noise.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.bayesian_gp.sampler import Shape

LogDensity = Callable[[Array], Array]

_STARTS = 4
_CANDIDATES_PER_START = 8
_SLOPE_STEP = 0.03
_CURVATURE_STEP = 0.2
_LEAST_CURVATURE = 0.5  # The prior alone has 1.


def approximate(
    log_density: LogDensity, n: int, d: int, prior_rate: float, rng: np.random.Generator
) -> Shape:
    """Laplace's approximation to a density of log theta, near the mode of the density of theta."""
    highest = math.log(1e4 / prior_rate)
    box = Bounds(min(-20, highest - 30), highest)
    # From nearly flat to so rough that neighbouring runs are barely correlated, in bands.
    shape = (_STARTS, _CANDIDATES_PER_START)
    bands = (np.arange(_STARTS)[:, None] + rng.random(shape)) / _STARTS
    roughness = -3 + bands * (3 + 2 * math.log(n) / d) - math.log(d) / 2
    groups = np.minimum(roughness[..., None] + 0.5 * rng.standard_normal((*shape, d)), highest)

    def of_theta(points: Array) -> Array:
        return log_density(points) - points.sum(axis=1)  # type: ignore[no-any-return]

    climbs = [_climb(of_theta, group[of_theta(group).argmax()], box, n) for group in groups]
    centre = _climb(log_density, min(climbs, key=lambda climb: climb.fun).x, box, n).x
    curvatures, axes = np.linalg.eigh(-_hessian(log_density, centre))
    return Shape(centre, axes / np.maximum(curvatures, _LEAST_CURVATURE) @ axes.T)


def _climb(log_density: LogDensity, start: Array, box: Bounds, n: int) -> OptimizeResult:
    d = len(start)
    offsets = _SLOPE_STEP * np.vstack([np.eye(d), -np.eye(d), np.zeros(d)])

    def depth(point: Array) -> tuple[float, Array]:
        # Dividing by n keeps the first step, which is the gradient itself, of a sensible length.
        depths = np.minimum(log_density(point + offsets) / -n, 1e10)
        return depths[-1], (depths[:d] - depths[d:-1]) / (2 * _SLOPE_STEP)

    options = {"ftol": 1e-5, "gtol": 0.03 / n, "maxfun": 60, "maxls": 5}
    return minimize(depth, start, jac=True, method="L-BFGS-B", bounds=box, options=options)


def _hessian(log_density: LogDensity, centre: Array) -> Array:
    """From second differences along each axis and along the diagonal of each pair of axes."""
    steps = _CURVATURE_STEP * np.eye(len(centre))
    height = log_density(centre[None])

    def bend(offsets: Array) -> Array:
        both = log_density(centre + offsets) + log_density(centre - offsets)
        return np.where(np.isfinite(both), both - 2 * height, 0) / _CURVATURE_STEP**2

    diagonal = bend(steps)
    hessian = np.diag(diagonal)
    for k in range(1, len(centre)):
        hessian[k, :k] = hessian[:k, k] = (
            bend(steps[k] + steps[:k]) - diagonal[k] - diagonal[:k]
        ) / 2
    return hessian
