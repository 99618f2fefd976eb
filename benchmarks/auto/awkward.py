"""Functions on the unit cube of kinds that the library lacks. All served to develop `AutoGP`."""

import numpy as np

import pytest_vlse as vlse


def _smooth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + x[:, 0] * x[:, -1]


def _square_distance(x, centre):
    return ((x - centre) ** 2).sum(axis=1)


def _fading(x):
    """A quadratic in which every input matters, each less than the last."""
    d, centred = x.shape[1], x - 0.5
    rng, sizes = np.random.default_rng(d), np.arange(1, d + 1) ** -0.8
    slopes, curvature = sizes * rng.normal(size=d), np.outer(sizes, sizes) * rng.normal(size=(d, d))
    return (
        centred @ slopes + (centred @ curvature * centred).sum(axis=1) + np.sin(5 * x) @ sizes / 8
    )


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
    "fading": (16, _fading),
    "saturating": (12, lambda x: np.tanh(2 * _fading(x) + 0.3)),
    "tipping": (14, lambda x: _fading(x) + 0.5 * (x[:, 0] + x[:, 1] > 1.6)),
    "compounding": (9, lambda x: np.exp(_fading(x))),
}
FUNCTIONS = [
    vlse.Function(name, formula, np.zeros(d), np.ones(d))
    for name, (d, formula) in _FORMULAS.items()
]
