"""The supplement's methods under its own names, and the settings that its studies share."""

import re
from functools import partial

import numpy as np
import pytest

import pytest_vlse as vlse
from pytest_vlse.emulators import GP, BayesianGP, CompositeGP

from .names import BAYES, CGP, CORRELATIONS, RIVALS, TRENDS, gasp, grid


def quartic(x):
    """Nilson-Kuusk only: a slope for each input, and powers of the wavelength."""
    return np.column_stack([x, x[:, [4]] ** [2, 3, 4]])


_TRENDS = TRENDS | {"Quadratic": "quadratic", "Quartic": quartic}
MODELS = {
    gasp(trend, correlation, nugget): GP(family, trend=terms, nugget=nugget, uncertainty="plug_in")
    for trend, terms in _TRENDS.items()
    for correlation, family in CORRELATIONS.items()
    for nugget in (False, True)
} | {BAYES: BayesianGP(prior_rate=0.01), CGP: CompositeGP()}

MLHD = vlse.designs.equivalent("maximin", placement="ends")
study = partial(vlse.benchmark, replicates=25, level=0.95)
# Hold-out points come from the whole cube.
simulator_study = partial(study, design=MLHD, test_size=10_000, extrapolate=True)


def each(names):
    """Run a benchmark for each method. `-k const_gauss_nugget` selects one."""
    ids = [re.sub(r"\W+", "_", name.replace("é", "e")).lower() for name in names]
    return pytest.mark.parametrize("method", names, ids=ids)


def every_method(*more_trends):
    """Trends x correlations, without and with a nugget, and the two rivals."""
    trends = [*TRENDS, *more_trends]
    return each([*grid(trends), *grid(trends, nugget=True), *RIVALS])


def evaluate(case, method):
    case.evaluate(MODELS[method], name=method)
