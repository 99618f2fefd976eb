"""One local search: BFGS in a box, compiled so that an iteration costs little but its algebra."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.gp.cholesky import dot
from pytest_vlse.emulators.gp.correlation import Correlation
from pytest_vlse.emulators.gp.likelihood import Workspace, deviance, gradient
from pytest_vlse.emulators.panels import inner

# A power is searched as log(2 - power + POWER_OFFSET): on smooth functions the likelihood changes
# as much between 1.9999 and 1.999 as between 1.9 and 1.
POWER_OFFSET = 1e-10
_SUFFICIENT_DECREASE = 1e-4
_LONGEST_STEP = 3.0
# A search ends when a step promises less deviance than this, or than this share of its lag.
_TOLERANCE = 1e-4
_HOPELESS = 0.01


class Space(NamedTuple):
    """The coordinates of a search, which are logarithms, and the parameters that they set."""

    # For each theta, each power and the noise: its coordinate, or -1 if it is fixed.
    owners: NDArray[np.intp]
    lower: Array
    upper: Array
    correlation: Correlation
    noise: Array  # One value, so that kernels can set it.
    jitter: float


@compiled(_nrt=False)
def evaluate(work: Workspace, space: Space, point: Array) -> float:
    """Set the parameters from a point, and return their deviance."""
    theta, power, _ = space.correlation
    for k in range(len(theta)):
        owner = space.owners[k]
        if owner >= 0:
            theta[k] = math.exp(point[owner])
        owner = space.owners[len(theta) + k]
        if owner >= 0:
            is_gaussian = point[owner] <= space.lower[owner]
            power[k] = 2.0 if is_gaussian else 2 + POWER_OFFSET - math.exp(point[owner])
    owner = space.owners[-1]
    if owner >= 0:
        space.noise[0] = math.exp(point[owner])
    return deviance(work, space.correlation, space.noise[0] + space.jitter)


@compiled(_nrt=False)
def slope_at(work: Workspace, space: Space, point: Array, scratch: Array, out: Array) -> None:
    """The gradient at the point last evaluated. `scratch` is as long as `space.owners`."""
    d, with_power = len(space.correlation.theta), False
    for k in range(d):
        with_power |= space.owners[d + k] >= 0
    gradient(work, space.correlation, with_power, scratch)
    for j in range(len(out)):
        out[j] = 0.0
    for k in range(2 * d + 1):
        owner = space.owners[k]
        if owner >= 0:
            chain = 1.0 if k < d else math.exp(point[owner]) * (-1.0 if k < 2 * d else 1.0)
            out[owner] += chain * scratch[k]


@compiled(_nrt=False)
def descend(
    work: Workspace, space: Space, point: Array, iterations: int, rival: float, memory: Array
) -> float:
    """Move `point` downhill, and return its deviance.

    The search gives up early if it has no hope of reaching the deviance `rival`. `memory` has
    shape (2 m + 6, len(space.owners)) for m coordinates.
    """
    m = len(point)
    slope, step, trial, change = memory[0, :m], memory[1, :m], memory[2, :m], memory[3, :m]
    pushed, scratch, hessian, root = memory[4, :m], memory[5], memory[6 : 6 + m], memory[6 + m :]
    value = evaluate(work, space, point)
    if value == math.inf:
        return value
    slope_at(work, space, point, scratch, slope)
    for i in range(m):
        for j in range(m):
            hessian[i, j] = 0.0
        # A steep coordinate is a curved one too, so its first step is about 2.
        hessian[i, i] = 1 + abs(slope[i]) / 2
    for _ in range(iterations):
        tolerance = max(_TOLERANCE, _HOPELESS * (value - rival))
        length = min(1.0, _LONGEST_STEP / _newton_step(space, point, slope, hessian, root, step))
        promise, found = -dot(slope, step), math.inf
        while length * promise > tolerance:
            for j in range(m):
                trial[j] = min(max(point[j] + length * step[j], space.lower[j]), space.upper[j])
            found = evaluate(work, space, trial)
            if found <= value - _SUFFICIENT_DECREASE * length * promise:
                break
            # The minimum of the parabola through what is known.
            length *= max(0.1, 0.5 / (1 + (found - value) / (length * promise)))
        else:
            break
        slope_at(work, space, trial, scratch, change)
        for j in range(m):
            step[j], point[j] = trial[j] - point[j], trial[j]
            change[j], slope[j] = change[j] - slope[j], change[j]
        _update(hessian, step, change, pushed)
        value = found
    return value


@inner
def _newton_step(
    space: Space, point: Array, slope: Array, hessian: Array, root: Array, step: Array
) -> float:
    """Solve hessian step = -slope, and return the step's largest entry.

    A coordinate that presses on its bound is held still.
    """
    m, largest = len(point), 0.0
    for i in range(m):
        is_held = point[i] <= space.lower[i] if slope[i] > 0 else point[i] >= space.upper[i]
        step[i] = -slope[i]
        for j in range(i + 1):
            rest = hessian[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            if j < i:
                root[i, j] = rest * root[j, j]
                step[i] -= root[i, j] * step[j]
            else:
                # The diagonal holds reciprocals, so that zero takes a coordinate out.
                root[i, i] = 0.0 if is_held or rest <= 0 else 1 / math.sqrt(rest)
        step[i] *= root[i, i]
    for i in range(m - 1, -1, -1):
        step[i] *= root[i, i]
        largest = max(largest, abs(step[i]))
        for j in range(i):
            step[j] -= root[i, j] * step[i]
    return largest


@inner
def _update(hessian: Array, step: Array, change: Array, pushed: Array) -> None:
    """The BFGS update, with Powell's damping where the deviance is not convex."""
    m = len(step)
    for i in range(m):
        pushed[i] = dot(step, hessian[i])
    expected, seen = dot(step, pushed), dot(step, change)
    if seen < 0.2 * expected:
        share = 0.8 * expected / (expected - seen)
        for i in range(m):
            change[i] = share * change[i] + (1 - share) * pushed[i]
        seen = 0.2 * expected
    for i in range(m):
        for j in range(m):
            hessian[i, j] += change[i] * change[j] / seen - pushed[i] * pushed[j] / expected
