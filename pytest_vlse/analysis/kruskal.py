"""Whether the methods of one cell differ by more than chance explains."""

import math

import numpy as np
from scipy.stats import kruskal

from pytest_vlse.analysis.fields import Field

_HUGE = np.finfo(float).max


def kruskal_wallis(field: Field, metric: str, *, low_is_bad: bool = False) -> float:
    """The p-value of the Kruskal-Wallis test on one score; NaN if there is nothing to test.

    A failed fit is kept, beyond the bad end of the scale, as it is in the ranks.
    """
    failure = -math.inf if low_is_bad else math.inf
    groups = [
        [
            min(max(record.scores[metric], -_HUGE), _HUGE) if record.status == "ok" else failure
            for record in field.records[method]
            if record.status != "ok" or metric in record.scores
        ]
        for method in field.standings.get(metric, {})
    ]
    if len(groups) < 2 or len(field.replicates) < 2:
        return math.nan
    if len({value for group in groups for value in group}) == 1:
        return 1.0
    return float(kruskal(*groups).pvalue)
