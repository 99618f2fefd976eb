import os

# In-process pytester runs restore sys.modules, and these cannot be imported twice.
import matplotlib.figure  # noqa: F401
import msgspec  # noqa: F401
import numba
import pandas  # noqa: F401
import scipy.stats  # noqa: F401
import sklearn.ensemble  # noqa: F401
from hypothesis import settings

numba.njit(lambda: 0)()  # Numba imports most of itself on first use.

pytest_plugins = ["pytester"]

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.register_profile("thorough", max_examples=2000, deadline=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
