"""A member's parameters, and the warps of inputs and outputs that they set.

Both are built on W(v; g) = log(1 + (e^g - 1) v) / g, which maps [0, 1] on to itself. It is the
identity at g = 0, and otherwise the logarithm of the distance from a point beyond one end.
"""

import math

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel

# The rows of the table of parameters, whose shape is (ROWS, d + 1). These four have an entry for
# each input, and a last entry that is added to each of those. SCALE is a log inverse length scale,
# and MIXING a logit w.
SCALE, MIXING, INPUT_WARP, AMPLITUDE = range(4)
# A ridge's coefficient for each input's feature, and last its logit w.
RIDGE, SECOND_RIDGE = range(4, 6)
# These four use only their last entry: the log of a factor for all the ridges' coefficients, a and
# b of `warp_outputs`, and the log nugget.
RIDGE_SIZE, OUTPUT_WARP, BOX_COX, NUGGET = range(6, 10)
ROWS = 10
# From this logit on, w is exactly 1.
PRODUCT_LOGIT = 30.0
_NEGLIGIBLE_WARP = 1e-7
# Beyond the runs, the output's warp is followed until it is this many times as steep.
_STEEPEST_OUTPUT = 30.0
_MOST_SLOPE = 1.5  # Of the line that continues an input's warp.


@kernel
def warp(v: float, g: float, growth: float) -> tuple[float, float, float]:
    """W(v; g) and its derivatives by v and by g, given that growth = e^g - 1."""
    if abs(g) < _NEGLIGIBLE_WARP:
        return v, 1.0, v * (1 - v) / 2
    warped, inverse = math.log1p(growth * v) / g, 1 / (1 + growth * v)
    return warped, growth * inverse / g, ((growth + 1) * v * inverse - warped) / g


@kernel
def transform_inputs(
    table: Array, x: Array, steepest: float, by_warp: Array, features: Array, log_amplitudes: Array
) -> None:
    """Fill in the features, their derivatives by their inputs' g, and the log amplitudes.

    Each has a column for each point of x (d, m). Features beyond the d-th are ridges. Outside
    [0, 1], a warp is followed until it is `steepest` times as steep as at the end.
    """
    (d, m), ridge_size = x.shape, math.exp(table[RIDGE_SIZE, -1])
    for i in range(m):
        log_amplitudes[i] = 0.0
        for ridge in range(d, len(features)):
            features[ridge, i] = 0.0
    for k in range(d):
        scale = math.exp(table[SCALE, k] + table[SCALE, d])
        g = table[INPUT_WARP, k] + table[INPUT_WARP, d]
        growth = math.expm1(g)
        # The warp has a pole beyond one end, so it is continued linearly well before that.
        margin = (1 - 1 / steepest) / math.expm1(abs(g) + _NEGLIGIBLE_WARP)
        low, high = (-min(margin, 1.0), 2.0) if g > 0 else (-1.0, 1 + min(margin, 1.0))
        for i in range(m):
            v = min(max(x[k, i], low), high)
            value, slope, by_warp[k, i] = warp(v, g, growth)
            features[k, i] = scale * (value + min(slope, _MOST_SLOPE) * (x[k, i] - v) - 0.5)
            by_warp[k, i] *= scale
            log_amplitudes[i] += table[AMPLITUDE, k] * (min(max(x[k, i], -0.25), 1.25) - 0.5)
            for ridge in range(d, len(features)):
                features[ridge, i] += ridge_size * table[RIDGE + ridge - d, k] * features[k, i]


@kernel
def set_mixing(table: Array, mixing: Array, complements: Array) -> None:
    """Fill in each feature's w and 1 - w."""
    d = table.shape[1] - 1
    for k in range(len(mixing)):
        logit = table[MIXING, k] + table[MIXING, d] if k < d else table[RIDGE + k - d, d]
        odds = math.exp(-logit) if logit < PRODUCT_LOGIT else 0.0
        mixing[k], complements[k] = 1 / (1 + odds), odds / (1 + odds)


@kernel
def warp_outputs(table: Array, outputs: Array, z: Array, log_slopes: Array) -> None:
    """Fill in z = (exp(b W(y; a)) - 1) / b, and the log of its derivative.

    This is a shifted Box-Cox transformation of power b / a. `outputs` is from `Runs.for_warping`.
    Each result has three rows: the values, and their derivatives by a and by b.
    """
    a, b = table[OUTPUT_WARP, -1], table[BOX_COX, -1]
    growth, is_identity = math.expm1(a), abs(a) < _NEGLIGIBLE_WARP
    log_first_slope = 0.0 if is_identity else math.log(growth / a)
    first_by_a = 0.5 if is_identity else 1 + 1 / growth - 1 / a
    y, untied_y, residuals = outputs[0], outputs[1], outputs[2]
    for i in range(len(y)):
        t, _, t_by_a = warp(y[i], a, growth)
        z[0, i] = value = t if abs(b) < _NEGLIGIBLE_WARP else math.expm1(b * t) / b
        z[1, i] = (1 + b * value) * t_by_a
        z[2, i] = t * t / 2 if abs(b) < _NEGLIGIBLE_WARP else (t * (1 + b * value) - value) / b
        if untied_y[i] != y[i]:
            t, _, t_by_a = warp(untied_y[i], a, growth)
        log_slopes[0, i] = log_first_slope + (b - a) * t
        log_slopes[1, i] = first_by_a - t + (b - a) * t_by_a
        log_slopes[2, i] = t
        if residuals[i]:
            change = residuals[i] * math.exp(log_slopes[0, i])
            z[0, i] += change
            z[1, i] += change * log_slopes[1, i]
            z[2, i] += change * log_slopes[2, i]


@kernel
def unwarp_outputs(table: Array, z: Array, limits: tuple[float, float, float]) -> None:
    """Undo `warp_outputs` in place. Far beyond the outputs seen, the inverse steepens no further.

    `limits` has the least and the greatest z of the runs, and the most that a result may leave
    [0, 1] for each unit that z is beyond those.
    """
    a, b = table[OUTPUT_WARP, -1], table[BOX_COX, -1]
    low, high, steepest = limits
    least_rise, growth = min(1.0, math.exp(b)) / _STEEPEST_OUTPUT - 1, math.expm1(a)
    most_exponent = max(a, 0.0) + math.log(_STEEPEST_OUTPUT)
    for i in range(len(z)):
        value = z[i]
        if abs(b) >= _NEGLIGIBLE_WARP:
            rise = max(b * value, least_rise)
            value = math.log1p(rise) / b + (value - rise / b) / (1 + rise)
        if abs(a) >= _NEGLIGIBLE_WARP:
            exponent = min(a * value, most_exponent)
            rise = math.expm1(exponent)
            value = (rise + (rise + 1) * (a * value - exponent)) / growth
        least, most = min(steepest * (z[i] - low), 0), 1 + max(steepest * (z[i] - high), 0)
        z[i] = min(max(value, least), most)
