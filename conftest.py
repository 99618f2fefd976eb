import os
from importlib.util import find_spec

pytest_plugins = ["pytester"]

if find_spec("hypothesis"):  # The benchmarks run without it.
    from hypothesis import settings

    settings.register_profile(
        "quick", max_examples=50, derandomize=True, deadline=None, database=None
    )
    settings.register_profile("thorough", max_examples=2000, deadline=None)
    settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
