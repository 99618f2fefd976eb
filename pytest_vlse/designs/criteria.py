"""How well a design fills its space."""

import numpy as np
from scipy.spatial.distance import pdist

from pytest_vlse.arrays import Array


def measure(x: Array) -> dict[str, float]:
    """The minimum distance, Audze-Eglais energy and MaxPro psi of an (n, d) design."""
    squares = pdist(x, "sqeuclidean")
    with np.errstate(divide="ignore"):
        logs = sum(np.log(pdist(column[:, None], "sqeuclidean")) for column in x.T)
        return {
            "min_distance": float(np.sqrt(squares.min())),
            "energy": float(np.sum(1 / squares)),
            "psi": float(np.mean(np.exp(-logs)) ** (1 / x.shape[1])),
        }
