"""Ways of predicting many outputs with models of one output.

Each has `left_out`, of shape (n, k): its prediction of every run from the other runs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.principal_components import PrincipalComponents

# Fits one output to some of the inputs, given by their columns, and then to any further features.
FitOne = Callable[[Array, Array, Sequence[int]], Any]

_MOST_RELATED, _RELATED_COMPONENTS = 2, 4
_NEGLIGIBLE_SHARE = 0.003  # Of the sum of all inputs' importances.
_RANK_TOLERANCE = 1e-6


class Separate:
    """A model of each column."""

    def __init__(self, fit_one: FitOne, x: Array, y: Array) -> None:
        self.models = [fit_one(x, column, range(x.shape[1])) for column in y.T]
        self.errors = np.column_stack([model.loo_errors_ for model in self.models])
        self.left_out = y - self.errors
        self.is_outlier = np.zeros(y.shape, bool)
        for column, model in enumerate(self.models):
            self.is_outlier[model.outliers_, column] = True

    def mean(self, x: Array) -> Array:
        return np.column_stack([model.predict(x) for model in self.models])

    def sd(self, x: Array, include_noise: bool | None) -> Array:
        return np.column_stack([model.predict(x, True, include_noise)[1] for model in self.models])

    def noise_sd(self, x: Array) -> Array:
        return np.column_stack([model.noise_sd(x) for model in self.models])


class Reduced:
    """A model of each of a few scores, from which `outputs` rebuilds the outputs.

    `dropped` gives the variance at each output that some scores leave out, and `noise` is the
    part of it that declaring the runs noisy removes.
    """

    def __init__(
        self,
        scores: Separate,
        outputs: Callable[[Array], Array],
        dropped: Callable[[Array], Array],
        noise: Array,
    ) -> None:
        self.scores, self._outputs = scores, outputs
        self.models = scores.models
        self.left_out = outputs(scores.left_out)
        self._dropped, self._noise = dropped, noise
        errors = np.where(scores.is_outlier, 0, scores.errors)
        errors = errors / np.maximum(np.linalg.norm(errors, axis=0), 1e-300)
        # Rows whose outer products add to the correlation matrix of the scores' errors.
        self._error_directions = np.linalg.qr(errors, mode="r")

    def mean(self, x: Array) -> Array:
        return self._outputs(self.scores.mean(x))

    def sd(self, x: Array, include_noise: bool | None) -> Array:
        scores = self.scores.mean(x)
        dropped = self._dropped(scores)
        if include_noise is not None and not include_noise:
            dropped = np.maximum(dropped - self._noise, 0)
        return np.sqrt(self._variance(scores, self.scores.sd(x, include_noise)) + dropped)

    def noise_variance(self, x: Array) -> Array:
        """Only of the noise that the scores carry."""
        return self._variance(self.scores.mean(x), self.scores.noise_sd(x))

    def _variance(self, scores: Array, score_sds: Array) -> Array:
        mean = self._outputs(scores)
        variance = np.zeros(mean.shape)
        for direction in self._error_directions:
            variance += (self._outputs(scores + score_sds * direction) - mean) ** 2
        return variance


class KeyPoints:
    """The points of a curve from which least squares best predicts all its others."""

    def __init__(self, y: Array, count: int) -> None:
        self._mean = y.mean(axis=0)
        centred = y - self._mean
        self._points = qr(centred, mode="r", pivoting=True)[1][:count]
        self.scores = y[:, self._points]
        inverse = np.linalg.pinv(centred[:, self._points], _RANK_TOLERANCE)
        self._loadings = inverse @ centred
        leverages = 1 / len(y) + np.sum(centred[:, self._points] * inverse.T, axis=1)
        residuals = (y - self.outputs(self.scores)) / np.maximum(1 - leverages, 0.01)[:, None]
        self.dropped_variance: Array = np.mean(residuals**2, axis=0)

    def outputs(self, scores: Array) -> Array:
        return np.asarray(self._mean + (scores - self._mean[self._points]) @ self._loadings)


class OnOtherOutputs:
    """A model of each standardized output that has other outputs among its inputs.

    It is fitted to their true values, and at new points is given their predictions. With
    `importances`, of shape (d, k), it takes the outputs that are most like its own, and only the
    inputs that matter to it. Otherwise it takes all inputs, and a few components of the other
    outputs.
    """

    def __init__(
        self, fit_one: FitOne, x: Array, y: Array, left_out: Array, importances: Array | None
    ) -> None:
        d, k = x.shape[1], y.shape[1]
        self.models, self._features = [], []
        self.left_out = np.empty(y.shape)
        for column, values in enumerate(y.T):
            inputs, mixing = np.arange(d), np.delete(np.eye(k), column, axis=1)
            if importances is not None:
                sums = np.cumsum(np.sort(importances[:, column]))
                count = int(np.count_nonzero(sums > _NEGLIGIBLE_SHARE * sums[-1]))
                inputs = _largest(importances[:, column], max(count, 2))
                mixing = mixing[:, _largest(abs(values @ y @ mixing), _MOST_RELATED)]
            elif k - 1 > _RELATED_COMPONENTS:
                mixing = PrincipalComponents(y @ mixing, most=_RELATED_COMPONENTS).project(mixing)
            self._features.append((inputs, mixing))
            known, guessed = (np.hstack([x[:, inputs], each @ mixing]) for each in (y, left_out))
            self.models.append(model := fit_one(known, values, inputs.tolist()))
            # The other outputs of a run that is left out are not known either.
            shift = model.predict(guessed) - model.predict(known)
            self.left_out[:, column] = values - model.loo_errors_ + shift

    def mean(self, x: Array, outputs: Array) -> Array:
        """The outputs at x, given a first prediction of them."""
        return np.column_stack(
            [
                model.predict(np.hstack([x[:, inputs], outputs @ mixing]))
                for model, (inputs, mixing) in zip(self.models, self._features, strict=True)
            ]
        )


def _largest(values: Array, count: int) -> NDArray[np.intp]:
    return np.sort(np.argsort(-values, kind="stable")[:count])
