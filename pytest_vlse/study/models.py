"""Fitting any model, and asking it for predictions with whatever uncertainty it has."""

import copy
import inspect
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_vlse import emulators
from pytest_vlse.arrays import Array
from pytest_vlse.errors import InputError, unknown_name


class Fit(NamedTuple):
    predicted: Mapping[str, Any]  # the keywords of `Case.record`
    fit_seconds: float
    predict_seconds: float


def check(model: object) -> None:
    """Refuse what cannot be an emulator, without building it."""
    if isinstance(model, str):
        if model not in emulators.BY_NAME:
            raise unknown_name("emulator", model, emulators.BY_NAME)
    elif not (hasattr(model, "fit") or callable(model)):
        raise InputError(
            f"An emulator is a name, a model with fit and predict, or a factory; got {model!r}."
        )


def prepare(model: Any, seed: int) -> Any:
    """A fresh, seeded and compiled copy of a model."""
    check(model)
    if isinstance(model, str):
        model = emulators.build(model)
    elif isinstance(model, type) or not hasattr(model, "fit"):
        model = model()
    else:
        model = copy.deepcopy(model)
    if getattr(model, "random_state", 0) is None:
        model.random_state = seed
    if hasattr(model, "warm_up"):
        model.warm_up()
    return model


def fit_and_predict(model: Any, x: Array, y: Array, x_test: Array, level: float) -> Fit:
    """Fit a prepared model and predict, timing both."""
    start = time.perf_counter()
    model.fit(x, y)
    fitted = time.perf_counter()
    if hasattr(model, "predict_distribution"):
        predicted = model.predict_distribution(x_test, level)
    elif "return_std" in inspect.signature(model.predict).parameters:
        predicted = dict(zip(("mean", "sd"), model.predict(x_test, return_std=True), strict=True))
    else:
        predicted = {"mean": model.predict(x_test)}
    return Fit(predicted, fitted - start, time.perf_counter() - fitted)
