"""One local search, by BFGS in a box, of any objective on the scale of a deviance.

The search never calls the objective, because Numba cannot cache a kernel that is handed another.
The caller runs the loop of `Descent.minimize` instead, in a kernel of its own where speed matters.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel
from pytest_vlse.emulators.algebra.simd import dot

_SUFFICIENT_DECREASE = 1e-4
_LONGEST_STEP = 3.0
# A search ends when the predicted decrease of a step is below the tolerance, or below this share of
# the distance from its value to `best_known`.
_TOLERANCE = 1e-4
_SHARE_OF_SHORTFALL = 0.01
# The entries of `Descent.state`. _DECREASE is predicted for a full step, and _LENGTH is the
# fraction of that step being tried.
_VALUE, _DECREASE, _LENGTH, _STEPS_LEFT, _BEST_KNOWN, _LEAST_DECREASE, _KNOWS_HESSIAN = range(7)


class Descent(NamedTuple):
    """The state of a search. It can be reused for any number of starts."""

    lower: Array
    upper: Array
    trial: Array  # Where the objective is wanted next.
    trial_slope: Array  # For the gradient there, if the value `is_progress`.
    point: Array  # The best so far.
    slope: Array
    step: Array
    hessian_step: Array
    hessian: Array
    root: Array
    state: Array

    @classmethod
    def within(cls, lower: Array, upper: Array) -> Self:
        """Allocate a search between these bounds."""
        m = len(lower)
        trial, trial_slope, point, slope, step, hessian_step = np.zeros((6, m))
        hessian, root = np.zeros((2, m, m))
        vectors = trial, trial_slope, point, slope, step, hessian_step
        return cls(lower, upper, *vectors, hessian, root, np.zeros(7))

    @property
    def value(self) -> float:
        """The objective at `point`: infinite if it was not finite at the start."""
        return float(self.state[_VALUE])

    def begin(self, start: Array, iterations: int = 200, best_known: float = math.inf) -> None:
        """Start a search. It stops early if it is unlikely to get below `best_known`."""
        self.point[:] = np.minimum(np.maximum(start, self.lower), self.upper, out=self.trial)
        self.state[:] = math.inf, 0, 0, iterations, best_known, _TOLERANCE, False

    def polish(self, start: Array, iterations: int, hessian: Array, tolerance: float) -> None:
        """Start near an optimum, with an estimate of its Hessian and a looser tolerance."""
        self.begin(start, iterations)
        self.hessian[:] = hessian
        self.state[_LEAST_DECREASE], self.state[_KNOWS_HESSIAN] = tolerance, True

    def minimize(
        self, objective: Callable[[Array], float], gradient: Callable[[Array], Array]
    ) -> None:
        """Run to the end. The gradient is only ever wanted at the point last evaluated."""
        while True:
            value = float(objective(self.trial))
            if is_progress(self, value):
                self.trial_slope[:] = gradient(self.trial)
            if not advance(self, value):
                return


@kernel
def is_progress(descent: Descent, value: float) -> bool:
    """Whether the search will move to a trial of this value, and so needs its `trial_slope`."""
    state = descent.state
    enough = _SUFFICIENT_DECREASE * state[_LENGTH] * state[_DECREASE]
    return bool(value < math.inf and value <= state[_VALUE] - enough)


@kernel
def advance(descent: Descent, value: float) -> bool:
    """Take in the trial's value and set the next trial. Returns False once the search is over."""
    lower, upper, trial, change, point, slope, step, hessian_step, hessian, _, state = descent
    m, is_start = len(point), state[_VALUE] == math.inf
    if is_progress(descent, value):
        for j in range(m):
            step[j], point[j] = trial[j] - point[j], trial[j]
            change[j], slope[j] = change[j] - slope[j], change[j]
        if not is_start:
            _update(hessian, step, change, hessian_step)
        elif not state[_KNOWS_HESSIAN]:
            for i in range(m):
                for j in range(m):
                    # A steep coordinate is a curved one too, so its first step is about 2.
                    hessian[i, j] = 1 + abs(slope[i]) / 2 if i == j else 0.0
        state[_VALUE] = value
        state[_STEPS_LEFT] -= 1
        whiten_slope(descent)
        longest = unwhiten_step(descent)
        state[_LENGTH], state[_DECREASE] = min(1.0, _LONGEST_STEP / longest), -dot(slope, step, m)
    elif is_start:
        return False
    else:  # Back to the minimum of the parabola through what is known.
        share = 0.5 / (1 + (value - state[_VALUE]) / (state[_LENGTH] * state[_DECREASE]))
        state[_LENGTH] *= share if share > 0.1 else 0.1
    for j in range(m):
        trial[j] = min(max(point[j] + state[_LENGTH] * step[j], lower[j]), upper[j])
    tolerance = max(
        state[_LEAST_DECREASE], _SHARE_OF_SHORTFALL * (state[_VALUE] - state[_BEST_KNOWN])
    )
    return bool(state[_STEPS_LEFT] >= 0 and state[_LENGTH] * state[_DECREASE] > tolerance)


@kernel
def whiten_slope(descent: Descent) -> None:
    """Factor the Hessian as root root', and solve root step = -slope.

    A coordinate is held fixed if it is at a bound and the gradient points outwards.
    """
    lower, upper, _, _, point, slope, step, _, hessian, root, _ = descent
    for i in range(len(point)):
        is_held = point[i] <= lower[i] if slope[i] > 0 else point[i] >= upper[i]
        step[i] = -slope[i]
        for j in range(i + 1):
            rest = hessian[i, j] - dot(root[i], root[j], j)
            if j < i:
                root[i, j] = rest * root[j, j]
                step[i] -= root[i, j] * step[j]
            else:
                # The diagonal holds reciprocals, so that zero takes a coordinate out.
                root[i, i] = 0.0 if is_held or rest <= 0 else 1 / math.sqrt(rest)
        step[i] *= root[i, i]


@kernel
def unwhiten_step(descent: Descent) -> float:
    """After `whiten_slope`, this makes `step` Newton's. Returns its largest entry."""
    root, step, largest = descent.root, descent.step, 0.0
    for i in range(len(step) - 1, -1, -1):
        step[i] *= root[i, i]
        largest = max(largest, abs(step[i]))
        for j in range(i):
            step[j] -= root[i, j] * step[i]
    return largest


@kernel
def _update(hessian: Array, step: Array, change: Array, hessian_step: Array) -> None:
    """The BFGS update, with Powell's damping where the deviance is not convex."""
    m = len(step)
    for i in range(m):
        hessian_step[i] = dot(step, hessian[i], m)
    expected, seen = dot(step, hessian_step, m), dot(step, change, m)
    if seen < 0.2 * expected:
        share = 0.8 * expected / (expected - seen)
        for i in range(m):
            change[i] = share * change[i] + (1 - share) * hessian_step[i]
        seen = 0.2 * expected
    for i in range(m):
        for j in range(m):
            hessian[i, j] += (
                change[i] * change[j] / seen - hessian_step[i] * hessian_step[j] / expected
            )
