"""What runs on a grid cannot show: the output between the few levels of an input.

A model can predict every such run from the others and still be wrong between the levels. Its own
sd then misses the part of the output that is zero at every level.
"""

import math
from collections.abc import Callable

import numpy as np

from pytest_vlse.arrays import Array

_MOST_LEVELS = 12
_LINES = 32


class Gaps:
    """Through L levels passes a polynomial of degree L - 1, whose last term the runs do show.

    The next term is taken to be as large. `x` is scaled to [0, 1], and `mean` predicts there.
    """

    def __init__(self, x: Array, mean: Callable[[Array], Array]) -> None:
        self.inputs: list[tuple[int, Array, float]] = []
        runs = x[np.linspace(0, len(x) - 1, min(len(x), _LINES)).astype(np.intp)]
        counts = 1 + np.count_nonzero(np.diff(np.sort(x, axis=0), axis=0), axis=0)
        for k in np.flatnonzero((counts > 1) & (counts <= min(_MOST_LEVELS, len(x) // 2))):
            levels = np.unique(x[:, k])
            points = np.tile(runs, (len(levels), 1))
            points[:, k] = levels.repeat(len(runs))
            last = _last_term(levels, mean(points).reshape(len(levels), -1))
            typical = _vanishing(np.linspace(0, 1, 101), levels).mean()
            self.inputs.append((int(k), levels, float(np.mean(last**2) / typical)))

    def widen(self, x: Array, sd: Array | float) -> Array:
        """The sd at these points, with the gaps allowed for. At the levels it is unchanged."""
        variance = np.zeros(len(x))
        for k, levels, size in self.inputs:
            variance += size * _vanishing(x[:, k].clip(-1, 2), levels)
        return np.asarray(np.hypot(sd, np.sqrt(variance)))


def _last_term(levels: Array, values: Array) -> Array:
    """For each column of values at the levels, the root mean square of its highest polynomial."""
    basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * levels - 1, len(levels) - 1))[0]
    return np.asarray(basis[:, -1] @ values / math.sqrt(len(levels)))


def _vanishing(values: Array, levels: Array) -> Array:
    """The square of the polynomial whose roots are the levels."""
    return np.asarray(np.prod((values[:, None] - levels) ** 2, axis=1))
