"""The posterior mean of a member's parameters, from a short run of Langevin dynamics.

With several parameters for each input, the posterior's mode fits the runs too closely, and its mean
predicts better. Each step is a Newton step plus a normal deviate whose precision is the Hessian
(Girolami and Calderhead 2011). In place of their Metropolis test, a step is halved while it ends
where a draw from a normal posterior would hardly ever be.
"""

import math

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel
from pytest_vlse.emulators.algebra.descent import Descent, unwhiten_step, whiten_slope
from pytest_vlse.emulators.algebra.simd import add_multiple
from pytest_vlse.emulators.auto.derivatives import Derivatives, differentiate_posterior
from pytest_vlse.emulators.auto.objective import Workspace, evaluate

# The deviates have this share of the posterior's variance, as steps this long overshoot.
_TEMPERATURE = 0.6
_SHORTEST_STEP = 0.1  # As a share of a whole one.
_WIDEST_PRIOR = 2.0  # Keeps the deviates small where the posterior is flat.


@kernel
def draw_parameters(work: Workspace, found: Derivatives, descent: Descent, draws: Array) -> float:
    """Start from `descent.point`, and replace each row of standard normal deviates by a draw.

    Returns the highest value of -2 log posterior that is credible. The last draw is left in
    `descent.point`.
    """
    point, trial, step, m = descent.point, descent.trial, descent.step, len(descent.point)
    margin = 2 * _TEMPERATURE * (0.75 * m + 2 * math.sqrt(m)) + 4
    highest = evaluate(work, point) + margin
    differentiate_posterior(work, found, descent.slope)
    _update_hessian(work, found, descent.hessian, 1.0)
    for draw in draws:
        whiten_slope(descent)
        add_multiple(math.sqrt(2 * _TEMPERATURE), draw, step, m)
        unwhiten_step(descent)
        length, value = 1.0, math.inf
        while length > _SHORTEST_STEP and not value < highest:
            for j in range(m):
                trial[j] = min(max(point[j] + length * step[j], descent.lower[j]), descent.upper[j])
            length, value = length / 2, evaluate(work, trial)
        if value < highest:
            highest = min(highest, value + margin)
            differentiate_posterior(work, found, descent.slope)
            _update_hessian(work, found, descent.hessian, 0.5)
        for j in range(m):
            draw[j] = point[j] = trial[j] if value < highest else point[j]
    return highest


@kernel
def _update_hessian(work: Workspace, found: Derivatives, hessian: Array, share: float) -> None:
    """Move a running average towards the latest Hessian."""
    for j in range(len(hessian)):
        found.hessian[j, j] += 1 / min(work.prior.spread[j], _WIDEST_PRIOR) ** 2
        for other in range(len(hessian)):
            hessian[j, other] += share * (found.hessian[j, other] - hessian[j, other])
