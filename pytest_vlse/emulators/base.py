"""What every reference emulator shares: checks, scaling, and prediction in bounded memory."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pytest_vlse.arrays import Array, mean_and_sd
from pytest_vlse.errors import LimitError

_VALUES_PER_BLOCK = 2**19
_ROUNDING = 16 * np.finfo(np.float64).eps


class Emulator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass fits and predicts on inputs scaled to [0, 1] and standardized outputs.

    Attributes
    ----------
    noise_sd_ : float
        The sd of the noise or the error term, in the units of y; 0 if the model has neither.
    """

    most_runs: ClassVar[int] = 10_000
    # True where the error term stands for lack of fit too, so that no sd can leave it out.
    _sd_has_noise = False
    noise_sd_: Any
    random_state: Any

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to inputs of shape (n, d) and outputs of shape (n,)."""
        x, outputs = self._checked_runs(X, y)
        if len(x) > self.most_runs:
            raise LimitError(
                f"{type(self).__name__} fits at most {self.most_runs:,} runs; got {len(x):,}. "
                "Fit a subset, or use a method made for large data."
            )
        self.x_low_, span = x.min(axis=0), np.ptp(x, axis=0)
        # An input that is constant up to rounding says nothing, so every value of it maps to 0.
        self.x_span_ = np.where(span > _ROUNDING * np.abs(self.x_low_), span, np.inf)
        is_constant = outputs.min() == outputs.max()
        self.y_mean_, self.y_sd_ = (
            (float(outputs[0]), 0.0) if is_constant else mean_and_sd(outputs, ddof=1)
        )
        self.noise_sd_ = 0.0
        if self.y_sd_:
            self._fit(self._scaled(x), (outputs - self.y_mean_) / self.y_sd_, self._generator())
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """The predictive mean at each row of X and, with `return_std`, its sd too.

        With `include_noise` the sd is that of a new run, which is as noisy as those fitted.
        """
        x = self._checked(X)
        mean, sd = np.zeros(len(x)), np.zeros(len(x))
        if self.y_sd_:
            for rows in self._blocks(len(x)):
                mean[rows], sd[rows] = self._predict(x[rows], return_std)
            if include_noise:
                sd = np.hypot(sd, self._noise_left_out())
        mean = self.y_mean_ + self.y_sd_ * mean
        return (mean, self.y_sd_ * sd) if return_std else mean

    def _fit(self, x: Array, y: Array, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _predict(self, x: Array, with_sd: bool) -> tuple[Array, Array | float]:
        """The mean and sd at a block of points; the sd is ignored unless `with_sd`."""
        raise NotImplementedError

    def _noise_left_out(self) -> float:
        """The sd of the standardized noise that `_predict` leaves out."""
        if self._sd_has_noise:
            return 0.0
        return float(np.sqrt(np.mean(np.square(self.noise_sd_ / self.y_sd_))))

    def _values_per_point(self) -> int:
        """About how many floats `_predict` holds for each point."""
        raise NotImplementedError

    def _blocks(self, m: int) -> Iterator[slice]:
        size = max(_VALUES_PER_BLOCK // self._values_per_point(), 64)
        return (slice(start, start + size) for start in range(0, m, size))

    def _checked_runs(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        if self._is_plain(X, 2) and self._is_plain(y, 1) and len(X) == len(y) > 1:
            self.n_features_in_ = X.shape[1]
            return X, y
        x, outputs = validate_data(
            self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2
        )
        return x, outputs.astype(np.float64)

    def _checked(self, X: ArrayLike) -> Array:
        if self._is_plain(X, 2) and X.shape[1] == getattr(self, "n_features_in_", None):
            return self._scaled(X)
        check_is_fitted(self)
        return self._scaled(validate_data(self, X, reset=False, dtype=np.float64))

    def _is_plain(self, values: object, ndim: int) -> TypeGuard[Array]:
        """Whether scikit-learn's checks, which take as long as a small fit, have nothing to do."""
        return (
            type(values) is np.ndarray
            and (values.dtype, values.ndim) == (np.float64, ndim)
            and values.size > 0
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(values).all())
        )

    def _scaled(self, x: Array) -> Array:
        return np.ascontiguousarray((x - self.x_low_) / self.x_span_)

    def _generator(self) -> np.random.Generator:
        seed = self.random_state
        if not isinstance(seed, int | np.integer | np.random.Generator):
            seed = check_random_state(seed).randint(2**31 - 1)
        return np.random.default_rng(seed)
