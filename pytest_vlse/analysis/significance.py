"""Whether a group's cases worsened by more than chance explains."""

import math

from scipy.special import stdtr

from pytest_vlse.arrays import Array


def p_value(log_ratios: Array, allowances: Array) -> float:
    """One-sided t-test that the mean log ratio exceeds the allowance."""
    excess = log_ratios - allowances
    if len(excess) < 2:
        return 1.0
    mean, error = excess.mean(), excess.std(ddof=1) / math.sqrt(len(excess))
    if error == 0:
        return float(mean <= 0)
    return float(stdtr(len(excess) - 1, -mean / error))
