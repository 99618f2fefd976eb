"""In-process pytester runs restore sys.modules, and these cannot be imported twice."""

import matplotlib.figure  # noqa: F401
import msgspec  # noqa: F401
import numba
import pandas  # noqa: F401
import scipy.stats  # noqa: F401
import sklearn.ensemble  # noqa: F401

numba.njit(lambda: 0)()  # Numba imports most of itself on first use.
