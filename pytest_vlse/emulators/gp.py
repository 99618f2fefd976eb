"""A stationary Gaussian process, fitted by maximum likelihood."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pytest_vlse.arrays import Array


class GP(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ordinary kriging with correlation exp(-sum_k theta_k |h_k|^power)."""

    def __init__(self, *, power: float | None = None, random_state: int | None = None) -> None:
        self.power = power
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.x_, self.y_ = validate_data(self, X, y, y_numeric=True)
        gaps = self._gaps(self.x_)
        d = self.x_.shape[1]
        starts = check_random_state(self.random_state).uniform(-3, 4, (10, d))
        starts = sorted(starts, key=lambda start: self._deviance(start, gaps)[0])[:2]
        fits = [
            minimize(self._deviance, s, (gaps,), "L-BFGS-B", jac=True, bounds=[(-12, 9)] * d)
            for s in starts
        ]
        self._deviance(min(fits, key=lambda fit: fit.fun).x, gaps)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        check_is_fitted(self)
        r = np.exp(-self._gaps(validate_data(self, X, reset=False)) @ self.theta_)
        mean = self.mean_ + r @ self.weights_
        if not return_std:
            return mean
        solved = cho_solve(self.factor_, r.T)
        share = 1 - np.sum(r.T * solved, axis=0) + (1 - solved.sum(axis=0)) ** 2 / self.precision_
        return mean, np.sqrt(self.variance_ * np.maximum(share, 0))

    def _gaps(self, x: Array) -> Any:
        return np.abs(x[:, None] - self.x_) ** (self.power or 2)

    def _deviance(self, log_theta: Array, gaps: Array) -> tuple[float, Array]:
        n = len(self.y_)
        self.theta_ = np.exp(log_theta)
        correlation = np.exp(-gaps @ self.theta_)
        self.factor_ = cho_factor(correlation + 1e-10 * np.eye(n))
        inverse = cho_solve(self.factor_, np.eye(n))
        ones = cho_solve(self.factor_, np.ones(n))
        self.precision_ = ones.sum()
        self.mean_ = ones @ self.y_ / self.precision_
        self.weights_ = cho_solve(self.factor_, self.y_ - self.mean_)
        self.variance_ = max((self.y_ - self.mean_) @ self.weights_ / n, 1e-300)
        slope = (np.outer(self.weights_, self.weights_) / self.variance_ - inverse) * correlation
        deviance = n * np.log(self.variance_) + 2 * np.log(np.diag(self.factor_[0])).sum()
        return deviance, np.tensordot(slope, gaps) * self.theta_
