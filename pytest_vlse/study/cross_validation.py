"""Repeated cross-validation of emulators on stored runs."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.arrays import Array, sd_of
from pytest_vlse.errors import InputError
from pytest_vlse.functions import Dataset
from pytest_vlse.scores import score
from pytest_vlse.streams import digest, generator, permutations
from pytest_vlse.study import isolation, models
from pytest_vlse.study.data import Data
from pytest_vlse.study.predictions import check_predictions

LEVEL = 0.9
LEAST_SITES = 10
MOST_RUNS = 2_000
MOST_INPUTS = 100
MOST_REPEATS = 100
# Up to this many runs -> folds and repeats. More runs cost more, and need less averaging.
_EFFORT = {100: (10, 5), 200: (10, 2), 500: (10, 1), MOST_RUNS: (5, 1)}


class Validated(NamedTuple):
    """One emulator's scores, each of shape (repeats, folds). All are NaN if any fit failed."""

    errors: Array  # RMSPE, as a share of the output's sd
    coverage: Array
    seconds: Array
    failure: str


class CrossValidation:
    """The folds of a table. Neither the order of its rows nor that of its columns matters."""

    def __init__(self, dataset: Dataset, repeats: int | None = None, seed: int = 0) -> None:
        _check(dataset, repeats)
        self.folds, usual = next(plan for most, plan in _EFFORT.items() if len(dataset.y) <= most)
        self.repeats, self._seed = repeats or usual, seed
        self._x, self._y = _in_standard_order(dataset.to_unit(dataset.x), dataset.y)
        self.sd = sd_of(self._y)
        sites = np.unique(self._x, axis=0, return_inverse=True)[1].ravel()
        dealt = [
            permutations(generator(digest("folds", seed, repeat)), sites.max() + 1, 1)[:, 0]
            for repeat in range(self.repeats)
        ]
        self._fold_of_run: NDArray[np.intp] = np.array(dealt)[:, sites] % self.folds
        self.sizes: Array = np.array([np.bincount(row) for row in self._fold_of_run], dtype=float)

    def split(self, repeat: int, fold: int) -> Data:
        test = self._fold_of_run[repeat] == fold
        return Data(self._x[~test], self._y[~test], self._x[test], self._y[test])

    def validate(
        self, emulators: Sequence[object], advance: Callable[[], object] = lambda: None
    ) -> list[Validated]:
        """Fit each emulator to each fold. They take turns, so that progress is even."""
        scores = np.full((len(emulators), 3, self.repeats, self.folds), np.nan)
        failures = [""] * len(emulators)
        for repeat, fold in np.ndindex(self.repeats, self.folds):
            data, seed = self.split(repeat, fold), digest("fit", self._seed, repeat, fold) % 2**31
            for index, emulator in enumerate(emulators):
                try:
                    if not failures[index]:
                        scores[index, :, repeat, fold] = self._scores(emulator, data, seed)
                except Exception as error:  # One emulator's fault must not cost the others' answer.
                    scores[index], failures[index] = np.nan, _reason(error)
                advance()
        return list(map(Validated, scores[:, 0], scores[:, 1], scores[:, 2], failures))

    def _scores(self, emulator: object, data: Data, seed: int) -> tuple[float, float, float]:
        centre, sd = data.standardization
        y_train, y_test = (data.y_train - centre) / sd, (data.y_test - centre) / sd
        model = models.prepare(emulator, seed).model
        with isolation.isolated(seed, Counter(), despite_filters=True):
            fit = models.fit_and_predict(
                model, data.x_train.copy(), y_train, data.x_test.copy(), LEVEL
            )
        scores = score(check_predictions(fit.predicted, len(y_test), 1.0), y_test, 0.0, LEVEL)
        seconds = fit.fit_seconds + fit.predict_seconds
        return scores["rmspe"] * (sd / self.sd), scores.get("ecp", np.nan), seconds


def _check(dataset: Dataset, repeats: int | None) -> None:
    runs, sites = len(dataset.y), int(dataset.sites.max()) + 1
    if sites < LEAST_SITES:
        raise InputError(
            f"Cross-validation needs runs at {LEAST_SITES} or more different inputs; the table "
            f"has {sites}. Add runs."
        )
    if runs > MOST_RUNS or dataset.d > MOST_INPUTS:
        raise InputError(
            f"The table has {runs:,} runs and {dataset.d:,} inputs; the limits are {MOST_RUNS:,} "
            f"runs and {MOST_INPUTS} inputs. Use a random sample of the runs, or fewer inputs."
        )
    if repeats is not None and not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"The number of repeats must be from 1 to {MOST_REPEATS}; got {repeats}.")


def _in_standard_order(x: Array, y: Array) -> tuple[Array, Array]:
    by_output = np.column_stack([column[np.lexsort((column, y))] for column in x.T])
    x = x[:, np.lexsort(by_output)]
    rows = np.lexsort((y, *x.T))
    return x[rows], y[rows]


def _reason(error: Exception) -> str:
    text = " ".join(str(error).split())[:300]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
