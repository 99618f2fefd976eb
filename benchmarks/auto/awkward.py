"""Functions on the unit cube that suit no Gaussian process. All were used to develop `AutoGP`."""

import numpy as np

import pytest_vlse as vlse


def _smooth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + x[:, 0] * x[:, -1]


def _square_distance(x, centre):
    return ((x - centre) ** 2).sum(axis=1)


_FORMULAS = {
    "jump": (3, lambda x: _smooth(x) + 3 * (x[:, 0] > 0.5)),
    "oblique_jump": (3, lambda x: _smooth(x) + 3 * (x.sum(axis=1) > 1.5)),
    "step": (3, lambda x: 1.0 * (x[:, 0] > 0.37)),
    "disc": (2, lambda x: 1.0 * (_square_distance(x, 0.5) < 0.1)),
    "hinge": (4, lambda x: np.maximum(x.sum(axis=1) - 2.2, 0)),
    "ceiling": (5, lambda x: np.minimum(_smooth(x), 1.1)),
    "failure": (4, lambda x: np.where(x[:, 2] * x[:, 3] > 0.45, 0, 2 + _smooth(x))),
    "largest": (4, lambda x: x.max(axis=1)),
    "cone": (5, lambda x: np.sqrt(_square_distance(x, 0.4))),
    "counts": (3, lambda x: np.floor(np.exp(1.2 * _smooth(x)))),
    "lognormal": (3, lambda x: np.exp(8 * x[:, 0] * x[:, 1] + 3 * x[:, 2])),
    "two_tails": (3, lambda x: np.tan(2.8 * (x[:, 0] - 0.5)) * (1 + x[:, 1])),
    "front": (4, lambda x: np.tanh(10 * (x[:, 0] + x[:, 1] ** 2 - x[:, 2] * x[:, 3] - 0.6))),
    "two_peaks": (3, lambda x: sum(np.exp(-14 * _square_distance(x, c)) for c in (0.25, 0.7))),
    "well": (4, lambda x: 0.1 * x[:, 0] - 1 / (0.1 + _square_distance(x**2, 0.3))),
    "ripples": (3, lambda x: _smooth(x) + 0.1 * np.sin(40 * x[:, 1] + 30 * x[:, 2])),
}
FUNCTIONS = [
    vlse.Function(name, formula, np.zeros(d), np.ones(d))
    for name, (d, formula) in _FORMULAS.items()
]
