"""Whether a group's cases moved one way by more than chance explains.

Each test is one-sided, and takes the log ratios of each cell with that cell's allowance.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, stdtr

from pytest_vlse.arrays import Array

Cells = Sequence[tuple[Array, float]]


def t_test(cells: Cells) -> float:
    """The p-value for a mean log ratio above the allowance."""
    excess = np.concatenate([log_ratios - allowance for log_ratios, allowance in cells])
    if len(excess) < 2:
        return 1.0
    mean, error = excess.mean(), excess.std(ddof=1) / math.sqrt(len(excess))
    if error == 0:
        return float(mean <= 0)
    return float(stdtr(len(excess) - 1, -mean / error))


def signed_rank_test(cells: Cells) -> float:
    """The p-value for the cases that moved having moved up, from ranks taken within each cell.

    It sees harm to a minority of cases, which the unmoved majority hides from the t-test.
    """
    if sum(log_ratios.sum() for log_ratios, _ in cells) <= 0:
        return 1.0
    total = variance = 0.0
    for log_ratios, allowance in cells:
        excess = log_ratios - allowance
        # The band is symmetric about the allowance, so leaving it out favours neither sign.
        moved = excess[np.abs(excess) > 2 * allowance]
        ranks = np.arange(1.0, len(moved) + 1)
        total += float(ranks @ np.sign(moved[np.abs(moved).argsort()]))
        variance += float(ranks @ ranks)
    return float(ndtr((1 - total) / math.sqrt(variance))) if variance else 1.0
