"""Regression matrices, and the choice of inputs for a select-linear trend."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.errors import InputError
from pytest_vlse.emulators.algebra.correlation import Correlation
from pytest_vlse.emulators.algebra.kriging import Kriging

# A combination of terms with less spread than this, relative to the widest, is rounding error.
_COLLINEAR = 1e-10
_GRID = (np.arange(64) + 0.5) / 64
_LOG2_SAMPLE = 12
_pairs = functools.lru_cache(maxsize=8)(np.triu_indices)


class Trend:
    """An intercept and the independent combinations of some terms, orthonormal at the runs."""

    def __init__(self, terms: Array) -> None:
        n, k = terms.shape
        self._centre, self._rotation = np.zeros(k), np.zeros((k, 0))
        if k:
            self._centre, spans = terms.mean(axis=0), np.ptp(terms, axis=0)
            spans = np.where(spans > _COLLINEAR * abs(self._centre), spans, np.inf)
            _, spread, directions = np.linalg.svd((terms - self._centre) / spans, False)
            kept = spread > _COLLINEAR * spread[0]
            self._rotation = directions[kept].T / spread[kept] / spans[:, None]
        if k and self.size >= n:
            raise InputError(
                f"The trend's {k + 1} terms fit these {n} distinct runs exactly, which leaves "
                "nothing to estimate the process from. Add runs, or choose a simpler trend."
            )

    @property
    def size(self) -> int:
        return 1 + int(self._rotation.shape[1])

    def regressors(self, terms: Array) -> Array:
        matrix = np.ones((len(terms), self.size))
        if self.size > 1:
            matrix[:, 1:] = (terms - self._centre) @ self._rotation
        return matrix


def quadratic_terms(x: Array) -> Array:
    """The inputs, their squares and their products in pairs."""
    first, second = _pairs(x.shape[1])
    return np.hstack([x, x[:, first] * x[:, second]])


def strong_inputs(kriging: Kriging[Correlation]) -> NDArray[np.intp]:
    """The inputs whose main effects explain over 1/d of a constant-trend predictor's variance."""
    d = np.count_nonzero(np.ptp(kriging.x, axis=0))
    return np.flatnonzero(main_effect_shares(kriging) > 1 / d) if d > 1 else np.zeros(0, np.intp)


def main_effect_shares(kriging: Kriging[Correlation]) -> Array:
    """Var E[prediction | x_k] / Var prediction, for inputs uniform on the unit cube."""
    d = kriging.x.shape[1]
    # The correlation is a product, so it is averaged over one input at a time.
    averages = np.array([_on_grid(kriging, k).mean(axis=0) for k in range(d)])
    effects = [
        _on_grid(kriging, k) @ (kriging.weights * np.delete(averages, k, axis=0).prod(axis=0))
        for k in range(d)
    ]
    sample = qmc.Sobol(d, scramble=False).random_base2(_LOG2_SAMPLE)
    variance = kriging.predict(sample, np.ones((len(sample), 1)), with_sd=False)[0].var()
    return np.asarray(np.var(effects, axis=1) / variance if variance else np.zeros(d))


def _on_grid(kriging: Kriging[Correlation], k: int) -> Array:
    """Input k's factor of the correlation between each value of the grid and each run."""
    factor = Correlation(*(values[[k]] for values in kriging.correlation))
    return factor.matrix(_GRID[:, None], kriging.x[:, [k]])
